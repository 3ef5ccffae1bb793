from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from otdabench.cli import app
from otdabench.errors import InputError
from otdabench.report.gate import gate
from tests.report.conftest import cell, crossed, draws, results, save, texts

OLD = [80, 83, 78, 81, 79]


def findings(new, old, **options):
    verdict = gate(results(new), results(old), **options)
    tables = [block for block in verdict.document.blocks if block.title.startswith(("Regr", "Und"))]
    found = [row["Finding"] for table in tables for row in texts(table).values()]
    assert verdict.passed == (not found)
    return found


def run(random, first_seed, fall=0):
    """Twenty methods with five draws each, whose noise is twice the tolerance."""
    return [
        each
        for method in range(20)
        for each in draws(
            f"m{method}", random.normal(80 - fall * (method == 0), 2, 5), first_seed=first_seed
        )
    ]


def test_reruns_with_other_seeds_pass_and_a_planted_regression_fails():
    random = np.random.default_rng(0)
    assert sum(bool(findings(run(random, 5), run(random, 0))) for _ in range(40)) <= 1
    assert all(findings(run(random, 5, fall=12), run(random, 0)) for _ in range(10))


@pytest.mark.parametrize(
    ("new", "first_seed", "expected"),
    [
        (OLD, 0, []),
        ([x + 5 for x in OLD], 0, []),
        ([x - 1 for x in OLD], 0, []),
        ([x - 1.2 for x in OLD], 0, ["accuracy fell"]),
        ([70, 88, 72, 86, 75], 0, []),
        ([80, 83, 78, 10, 79], 0, ["accuracy fell"]),
        ([*OLD, 10, 10], 0, []),
        (OLD[:3], 0, ["2 of 5 missing"]),
        (OLD[:3], 100, []),
        ([x - 1.2 for x in OLD], 100, []),
        ([x - 9 for x in OLD], 100, ["accuracy fell"]),
        *(
            ([*OLD[:4], status], first_seed, [f"1 of 5 {status}"])
            for status in ("failed", "timeout", "missing", "skipped")
            for first_seed in (0, 100)
        ),
        ([], 0, ["missing"]),
    ],
)
def test_what_fails_the_gate(new, first_seed, expected):
    assert findings(draws("a", new, first_seed=first_seed), draws("a", OLD)) == expected


@pytest.mark.parametrize("first_seed", [0, 100])
def test_a_fall_that_too_few_draws_cannot_test_is_undecided(first_seed):
    new, old = draws("a", [55, 75], first_seed=first_seed), draws("a", [75, 85])
    assert findings(new, old) == ["undecided: only 2 draws"]
    assert gate(results(new), results(old)).document.title == "Gate failed: 1 undecided"


def test_noise_cannot_excuse_a_large_fall():
    (found,) = findings(draws("a", [95, 40, 90, 35, 65], first_seed=100), draws("a", OLD))
    assert found.startswith("undecided: too noisy")


def test_a_single_draw_is_held_to_the_tolerance():
    assert findings(draws("a", [78]), draws("a", [80])) == ["undecided: only 1 draw"]
    assert findings(draws("a", [78]), draws("a", [80]), tolerance=2) == []


def test_losing_convergence_is_a_regression_and_old_trouble_is_not():
    stalled = draws("a", OLD, status="unconverged")
    assert findings(stalled, draws("a", OLD)) == ["5 of 5 unconverged"]
    assert findings(stalled, stalled) == findings(draws("a", OLD), stalled) == []
    one_hard_draw = [*draws("a", OLD, first_seed=9), cell("a", seed=20, status="unconverged")]
    assert findings(one_hard_draw, draws("a", OLD)) == []
    flaky = draws("a", [*OLD, "failed"]) + draws("b", ["failed"])
    assert findings(flaky, flaky) == []


def test_cells_join_on_identity_and_not_on_labels():
    old = draws("fsgd + sinkhorn", OLD, solver=("sinkhorn", {"reg": 1}))
    renamed = draws("fsgd + sinkhorn", OLD, solver=("sinkhorn", {"reg": 1}), label="Mine")
    retuned = draws("fsgd + sinkhorn", OLD, solver=("sinkhorn", {"reg": 2}))
    assert findings(renamed + draws("new", [1]), old) == []
    assert findings(retuned, old) == ["missing; now run with another solver.reg (1 → 2)"]


def test_a_changed_option_shows_before_and_after():
    def run(reg, scores):
        solver = ("sinkhorn", {"reg": reg})
        return results(draws("fsgd + sinkhorn", scores, solver=solver, label=f"reg={reg}"))

    summary, table = gate(run(2, [70, 72]), run(1, [80, 82])).document.blocks
    assert list(texts(table)["reg=1"].values())[2:5] == ["81.0 ± 1.4", "71.0 ± 1.4", "−10.0"]
    assert not any("New" in line for line in summary.lines)


def test_outdated_scores_are_compared_and_the_versions_named():
    old = draws("a", OLD, outdated="solver emd changed")
    old = [
        replace(c, record=c.record.model_copy(update={"versions": {"solver emd": "1"}}))
        for c in old
    ]
    new = draws("a", [x - 5 for x in OLD])
    new = [
        replace(c, record=c.record.model_copy(update={"versions": {"solver emd": "2"}}))
        for c in new
    ]
    assert findings(new, old) == ["accuracy fell"] and findings(draws("a", OLD), old) == []
    assert (
        "Versions changed: solver emd 1 → 2."
        in gate(results(new), results(old)).document.blocks[0].lines
    )


def test_a_failed_rerun_is_a_broken_cell_on_the_new_side_alone():
    broken = draws("a", OLD, failed_rerun=cell(status="failed").record)
    assert findings(broken, draws("a", OLD)) == ["5 of 5 failed"]
    assert findings(draws("a", OLD), broken) == []


def test_retrained_source_models_are_noise_and_a_fall_on_all_of_them_is_not():
    def run(levels):
        return crossed("a", [[level + 0.1 * seed for seed in range(10)] for level in levels])

    old = run([80, 84, 78, 82])
    assert findings(run([76, 85, 80, 77]), old) == []
    assert findings(run([78, 82, 76, 80]), old) == ["accuracy fell"]


def test_time_is_gated_only_when_asked_and_on_like_hardware():
    old, slow = draws("a", OLD, seconds=1), draws("a", OLD, seconds=3)
    assert findings(slow, old) == findings(slow, old, max_slowdown=4) == []
    assert findings(slow, old, max_slowdown=2) == ["3.00× slower"]
    for elsewhere in ({"hardware": "Slow CPU"}, {"threads": 1}):
        verdict = gate(results(draws("a", OLD, seconds=3, **elsewhere)), results(old), 1, 2)
        assert verdict.passed and "not gated" in verdict.document.blocks[0].lines[-1]
    tiny = [draws("a", OLD, seconds=seconds) for seconds in (0.003, 0.001)]
    assert findings(*tiny, max_slowdown=2) == []


def test_another_source_model_is_pointed_out():
    old, new = (results(draws("a", OLD, model=x)) for x in "ab")
    assert "source model differs" in gate(new, old).document.blocks[0].lines[-1]
    assert "source model differs" not in gate(old, old).document.blocks[0].lines[-1]


def test_an_empty_reference_cannot_pass_anything():
    with pytest.raises(InputError, match="no scored cell"):
        gate(results(draws("a", OLD)), results(draws("a", ["missing"])))


def test_the_commands_exit_codes(tmp_path):
    save(old := tmp_path / "old", draws("a", OLD))
    save(new := tmp_path / "new", draws("a", [x - 5 for x in OLD]))

    def compare(*arguments):
        return CliRunner().invoke(app, ["compare", *map(str, arguments)])

    failed = compare(new, "--against", old)
    assert failed.exit_code == 1 and "−5.0" in failed.stdout
    assert compare(old, "--against", new).exit_code == 0
    assert compare(new, "--against", old, "--tolerance", 6).exit_code == 0
    assert compare(new, "--published", "-o", tmp_path / "page.html").exit_code == 0
    assert (tmp_path / "page.html").read_text().startswith("<!DOCTYPE html>")
    for wrong in ([], ["--published", "--against", old], ["--against", old, "--tolerance", "nan"]):
        assert isinstance(compare(new, *wrong).exception, InputError)
