"""Sinkhorn and EMD on a given cost, against the best configuration of each rival."""

from functools import cache, partial

import ot
import pytest
import torch

from otdabench.toolkit.entropic import sinkhorn
from otdabench.toolkit.exact import emd
from tests.benchmarks import racing, sinkhorn_rivals
from tests.benchmarks.cases import PAIRS, pair_features
from tests.benchmarks.rivals import UNLIMITED
from tests.solvers.objectives import dense

SHAPES = {
    "mnist": [(2817, 93), (7943, 378)],
    "office31": [(400, 93), (2817, 93)],
    "mnist-m": [(400, 93), (1000, 30), (2817, 93), (7943, 378), (2344, 2048)],
    "embedded": [(400, 93), (2817, 93), (2344, 1797)],
}
each_problem = pytest.mark.parametrize(
    ("pair", "shape"),
    [pytest.param(p, s, id=f"{p}-{s[0]}x{s[1]}") for p in PAIRS for s in SHAPES[p]],
)


@pytest.fixture(scope="module")
def cost_of(pytestconfig):
    """A cost in float32, and its spread. Its minima are taken out, or POT would underflow."""

    @cache
    def cost_of(pair, shape):
        sides = pair_features(pair, pytestconfig.cache.mkdir("features"))
        cost = torch.cdist(*(side[:n].double() for side, n in zip(sides, shape, strict=True)))
        cost = cost.square() / 2
        spread = float((cost - cost.mean(dim=0) - cost.mean(dim=1, keepdim=True)).std())
        cost -= cost.amin(dim=1, keepdim=True)
        return (cost - cost.amin(dim=0)).float(), spread

    return cost_of


def heading(pair, cost, ours):
    size = "{:,} × {:,}".format(*cost.shape)
    return {"Features": pair, "Rows × anchors": size, "ms": f"{1000 * ours.seconds:.1f}"}


def ratio(run, ours):
    return f"{run.seconds / ours.seconds:.1f}×" if run.counts else "fails"


@pytest.mark.parametrize("share", [0.5, 0.1, 0.05, 0.02])
@each_problem
def test_sinkhorn(cost_of, report, pair, shape, share):
    cost, spread = cost_of(pair, shape)
    masses, reg = [torch.full((size,), 1 / size) for size in cost.shape], share * spread
    ours = racing.run(lambda: sinkhorn(cost, *masses, reg, tolerance=0.95 * racing.ERROR).plan)
    pot, (ott, patched) = sinkhorn_rivals.pot(cost, reg), sinkhorn_rivals.ott(cost, reg)
    best = racing.best_of(pot, ott)
    assert ours.error <= racing.ERROR
    assert best.counts
    assert not best.is_stopped
    assert (dense(ours.plan) - dense(best.tensor)).abs().sum() < 0.01
    row = heading(pair, cost, ours) | {"reg": share}
    row |= {"POT": ratio(pot, ours), "OTT-JAX": ratio(ott, ours), "Patched": ratio(patched, ours)}
    report("Sinkhorn", row | {"Settings": "; ".join(run.name for run in (pot, ott, patched))})


@each_problem
def test_emd(cost_of, report, pair, shape):
    cost, _ = cost_of(pair, shape)
    masses = [torch.full((size,), 1 / size, dtype=torch.float64) for size in cost.shape]
    ours = racing.run(lambda: emd(cost, *masses).plan)
    given = [each.double().numpy() for each in (*masses, cost)]
    turned = given[1], given[0], given[2].T.copy()
    pot = racing.best_of(*(racing.run(partial(ot.emd, *x, UNLIMITED)) for x in (given, turned)))
    optimum = float(ot.emd2(*given, numItermax=UNLIMITED))
    assert ours.error <= 1e-6
    assert float((dense(ours.plan) * cost).sum()) == pytest.approx(optimum, rel=1e-6)
    report("EMD", heading(pair, cost, ours) | {"POT": ratio(pot, ours)})
