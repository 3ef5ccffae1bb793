import numpy as np
import pytest
from scipy import stats

from otdabench.report.statistics import Draw
from otdabench_plugins.reports.papers import claims
from otdabench_plugins.reports.papers.resampling import RESAMPLES, interval
from tests.report.conftest import build, draws, save

ROWS = 400


def first_rows_right(cell):
    true = np.arange(ROWS) % 10
    return np.stack([(true + (np.arange(ROWS) >= ROWS * cell.record.accuracy / 100)) % 10, true])


def judge(folder, *groups, predictions=first_rows_right):
    """{(claim, comparison): the other cells of its row}, and the lines of notes."""
    blocks = build(save(folder, *groups, predictions=predictions), ["claims"]).blocks
    rows = [row for block in blocks for row in getattr(block, "rows", [])]
    found = {(r.group, r.cells[0].text): [c.text + c.mark for c in r.cells[1:]] for r in rows}
    return found, [line for block in blocks for line in getattr(block, "lines", [])]


def test_claims_pair_each_solver_with_itself_and_pick_no_winner(tmp_path):
    scores = {
        **{"fsgd + emd": 70, "fsgd + sinkhorn": 80, "fsgd + otlin": 90, "identity + emd": 99},
        **{"source + emd": 60, "source + sinkhorn": 50, "source + w2gn": 1},
        **{"source-only": 80, "linear-probe": 95, "nearest-mean": 60},
    }
    found, untested = judge(tmp_path, *(draws(name, [x] * 3) for name, x in scores.items()))
    assert {key: (row[0], row[-1]) for key, row in found.items()} == {
        (claims.BEATS_CLASSIC, "fsgd − source, 2 solvers"): ("+20.0", "holds"),
        (claims.BEATS_NO_ADAPTATION, "fsgd − source-only, 3 solvers"): ("+0.0", "undecided"),
        (claims.BEATS_CONTROLS, "fsgd − nearest-mean, 3 solvers"): ("+20.0", "holds"),
        (claims.BEATS_CONTROLS, "fsgd − linear-probe, 3 solvers"): ("−15.0", "contradicted"),
    }
    assert found[claims.BEATS_CLASSIC, "fsgd − source, 2 solvers"][2] == "+10.0 to +30.0"
    assert found[claims.BEATS_NO_ADAPTATION, "fsgd − source-only, 3 solvers"][2] == "−10.0 to +10.0"
    assert [line.partition(":")[0] for line in untested] == [claims.FALLS_PAST_BOUND]


def test_equal_draws_leave_the_binomial_noise_of_the_test_rows(tmp_path):
    found, _ = judge(tmp_path, draws("fsgd + emd", [70] * 5), draws("source-only", [50] * 5))
    ((_, ends, *_),) = found.values()
    reach = 1.96 * 100 * np.sqrt(0.2 * 0.8 / ROWS)
    assert [float(end) for end in ends.split(" to ")] == pytest.approx(
        [20 - reach, 20 + reach], abs=0.25
    )


def test_a_gain_of_one_test_row_is_undecided_though_every_draw_shows_it(tmp_path):
    found, _ = judge(tmp_path, draws("fsgd + emd", [50.25] * 10), draws("source-only", [50] * 10))
    assert [row[-1] for row in found.values()] == ["undecided"]


@pytest.mark.parametrize("gaps", [[1, 4], [1, 4, 2], [3, -1, 4, 1, 5, 9, 2, 6]])
def test_without_noise_in_the_rows_the_interval_is_students(gaps):
    found = interval(
        [{Draw(0, seed): np.full(1 + RESAMPLES, float(x)) for seed, x in enumerate(gaps)}]
    )
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert found.estimate == pytest.approx(np.mean(gaps))
    assert found.high - found.low == pytest.approx(high - low, rel=0.05)


def test_source_models_count_as_draws_however_many_seeds_each_has():
    gaps = [1, 4, 2]
    found = interval(
        [
            {
                Draw(n, s): np.full(1 + RESAMPLES, float(x))
                for n, x in enumerate(gaps)
                for s in range(9)
            }
        ]
    )
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert found.high - found.low == pytest.approx(high - low, rel=0.05)


def test_tasks_count_for_and_against_and_lost_draws_are_marked(tmp_path):
    found, _ = judge(
        tmp_path,
        draws("fsgd + emd", [70, 70, "failed"]) + draws("source-only", [50, 50, 0]),
        draws("fsgd + emd", [40] * 3, "a -> b") + draws("source-only", [50] * 3, "a -> b"),
    )
    ((difference, _, _, *counts, _),) = found.values()
    assert (difference, counts) == ("+5.0‡", ["2", "1", "1"])


def test_a_selected_grid_point_speaks_for_its_grid(tmp_path):
    def point(generator, reg, test, validation):
        shared = {"solver": ("sinkhorn", {"reg": reg}), "selection": generator}
        twin = {"evaluation": "validation", "selects": True}
        return [
            *draws(f"{generator} + sinkhorn", [test] * 2, **shared),
            *draws(f"{generator} + sinkhorn", [validation] * 2, **shared, **twin),
        ]

    found, _ = judge(
        tmp_path,
        point("fsgd", 1, 90, 10) + point("fsgd", 2, 60, 20),
        point("source", 1, 55, 20) + point("source", 2, 5, 10),
        draws("source-only", [50] * 2),
    )
    assert [row[0] for row in found.values()] == ["+5.0", "+10.0"]


def test_the_bound_splits_a_sweep_of_epsilon(tmp_path):
    sweep = [
        draws(
            "fsgd + emd",
            [accuracy] * 3,
            generator=("fsgd", {"epsilon": epsilon}),
            swept=["generator.epsilon"],
            metrics={"epsilon_bound": 0.3, "lemma_bound": 1},
        )
        for epsilon, accuracy in {0.01: 99, "auto": 80, 0.2: 5, 0.5: 60, 2: 70}.items()
    ]
    found, _ = judge(tmp_path, *sweep)
    assert {label: (row[0], row[-1]) for (_, label), row in found.items()} == {
        "fsgd + emd, the lemma's bound": ("+15.0", "holds"),
        "fsgd + emd, the bound as the paper reads it": ("−10.0", "contradicted"),
    }


@pytest.mark.parametrize(("count", "predictions"), [(1, first_rows_right), (3, None)])
def test_no_verdict_without_two_draws_and_their_predictions(tmp_path, count, predictions):
    groups = draws("fsgd + emd", [90] * count), draws("source-only", [10] * count)
    found, _ = judge(tmp_path, *groups, predictions=predictions)
    assert [row[-1].partition(":")[0] for row in found.values()] == ["not tested"]
