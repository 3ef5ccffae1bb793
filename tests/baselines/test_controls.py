import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

import otdabench as ob
from otdabench.toolkit.episodes import episode_of, train_model
from otdabench_plugins.backbones.identity import Identity
from otdabench_plugins.baselines.controls import LinearProbe, NearestMean, NearestNeighbour
from otdabench_plugins.baselines.skada_estimators import logistic_regression
from otdabench_plugins.baselines.source_only import SourceOnly

RANDOM = np.random.default_rng(0)
SOURCE = RANDOM.normal(size=(48, 6)), np.arange(48) % 4
TARGET = RANDOM.normal(size=(12, 6)), np.arange(12) % 3 + 1  # Class 0 has no row.
NEW = RANDOM.normal(size=(200, 6))
# Equal weight on each domain is what repeating the smaller one gives.
BOTH = [
    np.concatenate([source, *4 * [target]]) for source, target in zip(SOURCE, TARGET, strict=True)
]


def predictions(baseline, labelled=12):
    source = ob.Split(ob.Arrays(SOURCE[0]), SOURCE[1])
    target = ob.Split(ob.Arrays(TARGET[0][:labelled]), TARGET[1][:labelled])
    episode = episode_of(train_model(Identity(), source), source, target, ob.Arrays(NEW))
    found = baseline.fit(episode)(episode.unlabelled).numpy()
    return found.argmax(axis=1) if found.ndim == 2 else found


def regression(rows, weight=1):
    return logistic_regression(0.1 * weight / rows.var(axis=0).mean(), tol=1e-10)


@pytest.mark.parametrize("control", [NearestNeighbour, NearestMean, LinearProbe])
@pytest.mark.parametrize("fit_on", ["target", "source", "both"])
def test_controls_agree_with_scikit_learn(control, fit_on):
    rows, labels = {"target": TARGET, "source": SOURCE, "both": BOTH}[fit_on]
    distinct = np.unique(rows, axis=0)
    oracle = {
        NearestNeighbour: KNeighborsClassifier(1),
        NearestMean: NearestCentroid(),
        LinearProbe: regression(distinct, len(distinct) / len(rows)),
    }[control]
    expected = oracle.fit(rows, labels).predict(NEW)
    assert np.array_equal(predictions(control(fit_on=fit_on)), expected)
    assert control(fit_on=fit_on).uses_labels == (fit_on != "source")


def test_source_only_is_the_source_model():
    expected = regression(SOURCE[0]).fit(*SOURCE).predict(NEW)
    assert np.array_equal(predictions(SourceOnly()), expected)


@pytest.mark.parametrize("control", [NearestNeighbour, NearestMean, LinearProbe])
def test_no_shots(control):
    with pytest.raises(ob.Skip, match="fit_on: source"):
        predictions(control(), labelled=0)
    expected = predictions(control(fit_on="source"))
    assert np.array_equal(predictions(control(fit_on="both"), labelled=0), expected)
