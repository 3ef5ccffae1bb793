"""How often intervals, bold and the gate err: run `python -m tests.report.simulation`."""

from dataclasses import replace

import numpy as np

from otdabench.report.gate import gate
from otdabench.report.statistics import Draw, estimate, leaders
from tests.report.conftest import REGISTRY, cell, results

MEAN, NOISE = 80, 2


def noisy(random, models, seeds, first=0):
    """Source models, if several, give a third of the variance, and so do the seeds."""
    noise = random.normal(size=(models, seeds))
    if models > 1:
        noise = (noise + random.normal(size=(models, 1)) + random.normal(size=seeds)) / np.sqrt(3)
    return {Draw(m, first + s): MEAN + NOISE * x for (m, s), x in np.ndenumerate(noise)}


def lowered(scores, points):
    return {draw: score - points for draw, score in scores.items()}


def covered(models, seeds, trials):
    random = np.random.default_rng(0)
    found = (estimate(noisy(random, models, seeds)) for _ in range(trials))
    return np.mean([abs(each.mean - MEAN) <= each.reach() for each in found])


def bold(models, seeds, gap, trials):
    """How often a method that is worse by `gap` is bold."""
    random = np.random.default_rng(0)
    pairs = ([noisy(random, models, seeds) for _ in "ab"] for _ in range(trials))
    return np.mean([leaders([best, lowered(other, gap)], 2)[1] for best, other in pairs])


def gate_fails(models, seeds, fall, trials, results=20):
    """On other seeds and retrained models, with one of the results fallen."""
    random = np.random.default_rng(0)
    blank = {
        (n, draw): cell(f"m{n}", **draw._asdict())
        for n in range(results)
        for draw in (*noisy(random, models, seeds), *noisy(random, models, seeds, 100))
    }
    failed = 0
    for _ in range(trials):
        new, old = (
            _run(
                blank,
                [
                    lowered(noisy(random, models, seeds, first), by * (n == 0))
                    for n in range(results)
                ],
            )
            for first, by in ((100, fall), (0, 0))
        )
        failed += not gate(new, old, registry=REGISTRY).passed
    return failed / trials


def _run(blank, methods):
    return results(
        replace(each, record=each.record.model_copy(update={"accuracy": score}))
        for n, scores in enumerate(methods)
        for draw, score in scores.items()
        for each in [blank[n, draw]]
    )


if __name__ == "__main__":
    for size in ((1, 2), (1, 3), (1, 5), (1, 10), (3, 5), (5, 5)):
        rates = [covered(*size, 10_000), *(bold(*size, gap, 10_000) for gap in (0, 3, 10))]
        rates += [gate_fails(*size, fall, 300) for fall in (0, 5, 10)]
        print("| {} × {} |".format(*size), " | ".join(f"{rate:.0%}" for rate in rates), "|")
