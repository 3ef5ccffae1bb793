"""`Adapter` beside its method alone, and beside the same job in skada."""

import time

import numpy as np
import pytest

import otdabench as ob
from otdabench import fitting
from otdabench.toolkit.episodes import episode_of, train_model
from otdabench_plugins.baselines.skada_estimators import logistic_regression
from tests.benchmarks.cases import plugin


def median_seconds(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


@pytest.mark.parametrize(("rows", "repeats"), [(500, 9), (50_000, 3)])
def test_adapter(benchmark, report, rows, repeats):
    """A Gaussian map between the domains and a logistic classifier, from arrays to labels."""
    skada = pytest.importorskip("skada")
    random, half = np.random.default_rng(0), rows // 2
    labels, domain = np.arange(rows) % 10, np.repeat([1, -2], half)
    features = random.normal(size=(10, 256))[labels] / 6 + random.normal(size=(rows, 256))
    features = (features + 0.3 * (domain < 0)[:, None]).astype(np.float32)
    masked = np.where(domain < 0, -1, labels)

    def alone(method):
        source = ob.Split(ob.Arrays(features[:half]), labels[:half])
        model = train_model(plugin("backbone", "identity"), source)
        none = ob.Split(ob.Arrays(features[:0]), labels[:0])
        episode = episode_of(model, source, none, ob.Arrays(features[half:]))
        return fitting.fit(method, episode).predict(episode.unlabelled)

    def theirs():
        pipeline = skada.LinearOTMapping(logistic_regression(0.1))
        return pipeline.fit(features, masked, sample_domain=domain).predict(features[half:])

    benchmark.pedantic(theirs)
    for method, name in (
        ((plugin("generator", "source"), plugin("solver", "gaussian")), "source + gaussian"),
        (plugin("baseline", "refined-transport"), "refined-transport"),
    ):
        works = {
            "Alone": lambda method=method: alone(method),
            "Adapter": lambda name=name: ob.Adapter(name).fit(features, masked, domain),
            **({"skada": theirs} if "gaussian" in name else {}),
        }
        works["Adapter"]()
        times = {key: f"{median_seconds(work, repeats):.3f}" for key, work in works.items()}
        report("Adapter, seconds", {"Rows": rows, "Method": name, "skada": ""} | times)
