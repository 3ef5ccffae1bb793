"""Each solver against POT, from features to mapped rows, at equal quality."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import yaml

import otdabench as ob
from tests.benchmarks import racing, rivals
from tests.benchmarks.cases import SHOTS, SIZES, plugin
from tests.solvers.objectives import objective

pytestmark = pytest.mark.filterwarnings("error::otdabench.Unconverged")

SOLVERS = ["emd", "sinkhorn", "sinkhorn-lpl1", "sinkhorn-l1l2", "otlin"]
RACES = [
    pytest.param(name, size, reg, id=f"{name}-{size}" + (f"-reg{reg}" if reg else ""))
    for name in SOLVERS
    for size in SIZES
    for reg in ((4, 1) if name.startswith("sinkhorn") else (None,))
    if size != "square-large" or name in ("emd", "sinkhorn")
]


def solver_for(name, reg, case):
    """The solver at its defaults, with those spelt out for POT."""
    if name == "otlin":
        eta = len(case.rows) * float(case.rows.var(dim=0, correction=0).mean())
        return plugin("solver", name, eta=eta, mask="none")  # POT's takes no labels.
    if name in ("sinkhorn-lpl1", "sinkhorn-l1l2"):
        return plugin("solver", name, reg=reg, eta=reg / 10)
    return plugin("solver", name, **({"reg": reg} if name == "sinkhorn" else {}))


def inner_limit(solver, case):
    return rivals.iterations_needed(case, solver.reg) if solver.name == "sinkhorn-l1l2" else None


def ratio(run, seconds):
    if not run.counts:
        return f"misses its marginals by {run.error:.0e}, in {run.seconds:.3g} s"
    times = run.seconds / seconds
    return f"{'> ' * run.is_stopped}{times:,.{times < 20:d}f}×"


@pytest.mark.parametrize(("name", "size", "reg"), RACES)
def test_solver(benchmark, cases, time_limit, report, name, size, reg):
    case = cases.named(size)
    solver = solver_for(name, reg, case)
    rounds = 1 if name == "otlin" else 3 if size == "square-large" else 7
    cases.make(50).couple(solver)
    ours = benchmark.pedantic(case.couple, (solver,), rounds=rounds)
    seconds = benchmark.stats["median"]

    limit, inner = time_limit(seconds), inner_limit(solver, case)
    methods = ["sinkhorn", "sinkhorn_log"] if name == "sinkhorn" else [None]
    stock = racing.fastest(
        {m: partial(rivals.stock, solver, case, inner, m) for m in methods}, limit
    )
    calls = {on: partial(rivals.low_level, solver, case, on, inner) for on in ("torch", "numpy")}
    low_level = racing.fastest(calls, limit)
    product = racing.run(lambda: case.rows @ case.anchors.points.T, limit=60)

    assert ours.marginal_error <= 1e-5
    for run in stock, low_level:
        if run.counts and not run.is_stopped:
            mine, its = (
                objective(solver, ours.problem, p) for p in (ours.transport.plan, run.plan)
            )
            # A plan that is off by 1e-5 in its marginals can be that much below the optimum.
            assert mine <= its * (1 + 2e-5)
            assert name != "emd" or mine == pytest.approx(its, rel=1e-6)
    row = {"Solver": name, "Rows × anchors": case.size, "reg": reg, "Seconds": f"{seconds:.3g}"}
    row["One product"] = f"{product.seconds:.2g}"
    row["Stock estimator"] = ratio(stock, seconds)
    row["Low-level call"] = ratio(low_level, seconds)
    report("Against POT", row)


def test_grid(benchmark, cases, time_limit, report, pytestconfig, tmp_path, monkeypatch):
    """A whole process from a cold cache, against a loop over POT that is given its anchors."""
    rows, source_rows, reg = SIZES["thin-small"][0], 100, 4
    for file, part in ("source", "source"), ("target/train", "labelled"), ("target/test", "target"):
        features, labels = cases.features[part]
        (tmp_path / file).parent.mkdir(exist_ok=True)
        np.savez(tmp_path / file, features=features[:rows], labels=labels[:rows])
    solvers = [{"use": name, "reg": reg} for name in SOLVERS if name.startswith("sinkhorn")]
    suite = {
        "name": "grid",
        "datasets": {
            "source": {"use": "arrays", "path": "source.npz"},
            "target": {"use": "arrays", "path": "target"},
        },
        "tasks": ["source -> target"],
        "backbones": ["identity"],
        "shots": [SHOTS],
        "seeds": 10,
        "methods": [
            {
                "generator": [
                    {"use": "source", "rows": source_rows},
                    {"use": "fsgd", "epsilon": 0.45},
                ],
                "solver": ["emd", *solvers, {"use": "otlin", "mask": "none"}],
            }
        ],
    }
    (tmp_path / "grid.yaml").write_text(yaml.safe_dump(suite))
    monkeypatch.setenv("OTDABENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    command = [sys.executable, "-c", "from otdabench.cli import main; main()", "run", "grid.yaml"]
    command += ["--output", "out", "--device", "cpu"]
    benchmark.pedantic(subprocess.run, (command,), {"check": True, "capture_output": True})
    seconds = benchmark.stats["median"]
    assert list(ob.run("grid.yaml", output="out", device="cpu").status) == ["ok"] * 100

    draws = pytestconfig.getoption("--grid-draws")
    limit, spent, stopped = time_limit(seconds * draws / 10), 0, False
    for seed, anchors, name in np.ndindex(draws, 2, len(SOLVERS)):
        case = cases.make(rows, source_rows if anchors else None, seed)
        solver = solver_for(SOLVERS[name], reg, case)
        run = racing.run(
            partial(rivals.stock, solver, case, inner_limit(solver, case)), limit - spent
        )
        spent += run.seconds
        if stopped := run.is_stopped:
            break
    scaled = spent * 10 / draws
    report(
        "A grid of 5 solvers × 2 generators × 10 draws",
        {
            "Rows × anchors": case.size,
            "Seconds": f"{seconds:.3g}",
            "Loop over POT": f"{'> ' * stopped}{scaled / seconds:.1f}×",
            "Draws timed for POT": draws,
        },
    )
