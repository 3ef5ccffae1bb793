"""Every built-in method, at its default scales, under changes that should not matter."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otdabench.toolkit.training import DeepBaseline
from tests.methods.tasks import REGISTRY, Task, blobs, task, titles

pytestmark = pytest.mark.filterwarnings("ignore")

METHODS = titles("generator", "solver", "baseline")
CLOSE, APART = task(gap=2.5), task(gap=5)

FAITHFUL = {"baseline skada", "baseline pt-map"} | {each for each in METHODS if " pot-" in each}
"""Wrappers and published recipes, which fail beside a huge number just as their originals do."""


@cache
def usual(title, apart):
    return (APART if apart else CLOSE).predict(title)


def draws_for_each_feature(title):
    """Then another order or number of features meets other random numbers."""
    is_deep = issubclass(REGISTRY.plugin(*title.split()), DeepBaseline)
    return is_deep or title in ("generator pgd", "generator langevin")


def assert_same(title, changed):
    """Rounding may tip one row."""
    assert (changed.predict(title) != usual(title, apart=False)).sum() <= 1


def assert_as_good(title, changed, points=2):
    before = APART.accuracy(usual(title, apart=True))
    assert before > 70, "it must work on the clean task for this test to mean anything"
    assert changed.accuracy(changed.predict(title)) >= before - points


@pytest.mark.parametrize("title", METHODS)
@pytest.mark.parametrize("factor", [255, 1 / 300])
def test_the_unit_changes_no_prediction(title, factor):
    assert_same(title, CLOSE.changed(lambda rows: factor * rows))


@pytest.mark.parametrize("title", METHODS)
def test_the_order_of_the_features_does_not_matter(title):
    order = np.random.default_rng(0).permutation(8)
    if draws_for_each_feature(title):
        assert_as_good(title, APART.changed(lambda rows: rows[:, order]), points=4)
    else:
        assert_same(title, CLOSE.changed(lambda rows: rows[:, order]))


def with_column(value):
    return lambda rows: np.c_[rows / 1000, np.full(len(rows), value)]


@pytest.mark.parametrize("title", [title for title in METHODS if title not in FAITHFUL])
def test_a_constant_column_does_no_harm_and_its_value_changes_no_prediction(title):
    stamped, zeroed = (CLOSE.changed(with_column(value)).predict(title) for value in (1.7e9, 0))
    assert (stamped != zeroed).sum() <= 1
    assert_as_good(title, APART.changed(with_column(1.7e9)), 2 + 2 * draws_for_each_feature(title))


def with_outlier(rows, factor=1e4):
    rows[0] *= factor
    return rows


@pytest.mark.parametrize("title", [title for title in METHODS if title not in FAITHFUL])
@pytest.mark.parametrize("part", ["source", "labelled", "unlabelled"])
def test_an_outlier_leaves_the_other_rows_alone(title, part):
    # A labelled outlier is one of a fiction's 30 anchors, and so draws a thirtieth of the rows.
    points = 2 if part != "labelled" or title.startswith("baseline") else 2 + 100 / 30
    assert_as_good(title, APART.changed(with_outlier, [part]), points + 100 / 150)


@settings(max_examples=10)
@given(st.floats(-6, 6), st.floats(1, 7))
@pytest.mark.parametrize("title", ["solver sinkhorn", "solver gaussian", "baseline linear-probe"])
def test_any_unit_and_any_size_of_outlier(title, unit, size):
    spoilt = APART.changed(lambda rows: with_outlier(rows, 10**size), ["unlabelled"])
    assert_as_good(title, spoilt.changed(lambda rows: 10**unit * rows))


@pytest.mark.parametrize("title", ["baseline refined-transport", "solver sinkhorn", "solver otlin"])
def test_a_rare_class_that_lies_far_away_is_not_taken_for_outliers(title):
    made = Task(blobs([60, 60], 0, gap=40), blobs([2, 2], 1, 1, 40), blobs([400, 8], 2, 1, 40))
    rare = made.unlabelled[1] == 1
    assert made.predict(title, shares="estimated")[rare].mean() > 0.8


@pytest.mark.parametrize("title", ["baseline refined-transport", "solver sinkhorn", "solver otlin"])
def test_several_rows_with_one_huge_code_for_a_missing_value_are_outliers(title):
    def coded(rows):
        rows[:4, 7] = 9999
        return rows

    assert_as_good(title, APART.changed(coded, ["unlabelled"]), points=2 + 400 / 150)
