from otdabench.results.records import Stage
from tests.report.conftest import build, cell, draws, results, texts, timed


def section(name, *groups):
    return [b for b in build(results(*groups), [name]).blocks if hasattr(b, "rows")]


def test_times_of_different_hardware_are_never_pooled():
    found = section(
        "timing",
        [cell(seed=seed, seconds=seconds) for seed, seconds in enumerate([1, 2, 9])],
        [cell(seed=3, seconds=0.25, hardware="Other CPU")],
        [cell(seed=4, seconds=0.5, threads=8)],
    )
    assert {t.notes[0]: texts(t)["fsgd + emd"]["Total ms"] for t in found} == {
        "On Other CPU, 2 threads.": "250.0",
        "On Some CPU, 2 threads.": "2,000.0",
        "On Some CPU, 8 threads.": "500.0",
    }


def test_repeats_give_each_stages_spread_memory_and_device():
    stages = {
        "train": Stage(seconds=12, device="cuda:0"),
        "generate": Stage(seconds=0.02, spread=0.001, peak_bytes=2**20, device="cuda:0"),
        "solve": Stage(seconds=0.1, spread=0.004, peak_bytes=3 * 2**20, device="cpu"),
    }
    (table,) = section("timing", [cell(device="cuda", repeats=5, stages=stages, seconds=0.12)])
    assert texts(table)["fsgd + emd"] == {
        "Method": "fsgd + emd",
        "Device": "cuda, solve on cpu",
        "Generate ms": "20.0 ± 1.0",
        "Solve ms": "100.0 ± 4.0",
        "Total ms": "120.0",
        "Generate MiB": "1.0",
        "Solve MiB": "3.0",
    }
    assert "train 12.0 s" in table.notes[-1]


def test_a_time_over_fewer_tasks_is_marked():
    (table,) = section("timing", draws("a", [1]), draws("a", [1], "x -> y"), draws("b", [1]))
    assert [row["Total ms"] for row in texts(table).values()] == ["500.0", "500.0‡"]


def test_speedups_count_only_at_equal_quality_and_on_one_machine():
    (table,) = section(
        "speedup",
        timed("sinkhorn", 100, 0.01) + timed("pot-sinkhorn", 100, 0.5),
        timed("sinkhorn", 200, 0.01) + timed("pot-sinkhorn", 200, 2, status="unconverged"),
        timed("sinkhorn", 300, 0.01, status="unconverged") + timed("pot-sinkhorn", 300, 2),
        timed("sinkhorn", 400, 0.01) + timed("pot-sinkhorn", 400, None, status="timeout"),
        timed("sinkhorn", 500, 0.01) + timed("pot-sinkhorn", 500, 2, hardware="Slow CPU"),
    )
    assert {row["Rows"]: row["sinkhorn"] for row in texts(table).values()} == {
        "100": "50.0×",
        "200": "200×†",
        "300": "unconverged",
        "400": "rival timeout",
        "500": "–",
    }


def test_a_solver_meets_the_rival_with_its_own_options():
    runs = [("sinkhorn", 1, 1), ("sinkhorn", 4, 1), ("pot-sinkhorn", 4, 3), ("pot-sinkhorn", 1, 7)]
    (table,) = section(
        "speedup", *(timed(use, 9, time, solver=(use, {"reg": reg})) for use, reg, time in runs)
    )
    (row,) = texts(table).values()
    assert (row["sinkhorn (reg=1)"], row["sinkhorn (reg=4)"]) == ("7.00×", "3.00×")


def test_a_fiction_counts_once_a_draw_however_many_solvers_use_it():
    def metrics(monotone):
        return {"fiction_accuracy": 80 + 20 * monotone, "monotone": monotone, "lemma_bound": 0.5}

    (table,) = section(
        "fiction",
        [cell(f"fsgd + {solver}", seed=0, metrics=metrics(1)) for solver in ("emd", "otlin")],
        [cell("fsgd + emd", seed=1, metrics=metrics(0)), cell("source + emd")],
    )
    assert list(texts(table)["mnist → usps"].values())[1:] == [
        "90.0",
        "–",
        "–",
        "0.500",
        "50%",
        "–",
    ]
