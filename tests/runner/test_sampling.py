import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import otdabench as ob
from otdabench.runner.domains import Table, prepare_domain
from otdabench.runner.draw import draw_rows
from otdabench.runner.sampling import leading_rows
from otdabench.runner.task import Task

class_sizes = st.lists(st.integers(1, 30), min_size=2, max_size=5)
evaluations = st.sampled_from(["transductive", "inductive", "labelled-only", "validation"])


def sorted_labels(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


class Counting(ob.Dataset):
    """Each row is its own number, and the rows are sorted by class."""

    name = "counting"
    sizes: tuple[int, ...]

    def load(self, data_dir):
        labels = sorted_labels(self.sizes)
        rows = ob.Arrays(np.arange(len(labels))[:, None])
        return ob.Domain("abcde"[: len(self.sizes)], ob.Split(rows, labels))


def prepared(**options):
    return prepare_domain(Counting(**options), None)


def numbers(part):
    return sorted(part.inputs.read().flatten().int().tolist())


@given(class_sizes, st.integers(0, 12), st.integers(0, 12), st.integers(0, 99), evaluations)
def test_a_smaller_draw_is_part_of_a_larger_one(sizes, shots, more, seed, evaluation):
    labels = sorted_labels(sizes)
    both, train = np.concatenate([labels, np.arange(40) % 2]), np.arange(len(labels))
    rows, test = Table(None, both, np.arange(len(both)), None), np.arange(40) + len(labels)
    task = Task(sizes, "shared", None, None, rows, train, test, {}, ())
    try:
        small, large = (draw_rows(task, each, seed, evaluation) for each in (shots, shots + more))
    except ob.Skip:
        assert evaluation == "validation"
        return
    assert set(small.labelled) <= set(large.labelled)
    assert small.classified.tolist() == large.classified.tolist()
    assert not set(large.labelled) & set(large.classified)
    if evaluation != "validation":
        counts = np.bincount(labels[small.labelled], minlength=len(sizes))
        assert counts.tolist() == np.minimum(sizes, shots).tolist()
        assert sorted(small.classified) == test.tolist()
    if evaluation == "inductive":
        assert not set(large.labelled) & set(large.unlabelled)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 15)), min_size=1, max_size=60))
def test_identical_rows_stay_on_one_side(rows):
    labels, digests = np.array(rows).T
    leading = leading_rows(labels, digests, 0.7)
    assert not set(digests[leading]) & set(digests[~leading])


def test_a_dataset_with_no_split_trains_on_the_first_70_percent_of_each_class():
    domain = prepared(sizes=(10, 20))
    assert numbers(domain.train) == [*range(7), *range(10, 24)]
    assert numbers(domain.test) == [7, 8, 9, *range(24, 30)]
    whole = prepared(sizes=(10, 20), split="none")
    assert numbers(whole.train) == numbers(whole.test) == list(range(30))


def test_a_rows_position_says_nothing_of_its_class_even_before_the_shuffle():
    labels = prepared(sizes=(1000, 1000), shares=(3, 1)).test.labels
    assert abs(np.corrcoef(np.arange(len(labels)), labels)[0, 1]) < 0.15


def test_skewing_and_subsampling_give_the_shares_and_say_so():
    skewed = prepared(sizes=(100, 100, 100), shares={"A": 10})
    assert np.bincount(skewed.train.labels).tolist() == [70, 7, 7]
    assert np.bincount(skewed.test.labels).tolist() == [30, 3, 3]
    small = prepared(sizes=(100, 200, 300), subsample=61)
    assert np.bincount(small.train.labels).tolist() == [10, 20, 31]
    assert "skewed" in skewed.notes[0]
    assert small.notes == ["subsampled to 61 train and 61 test rows"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": (9, 9), "shares": (1, 2, 3)}, "each of 2 classes"),
        ({"sizes": (9, 9), "shares": {"z": 2}}, "unknown class 'z'"),
        ({"sizes": (1, 1)}, "test split is empty"),
    ],
)
def test_rows_that_cannot_be_had_are_refused(options, message):
    with pytest.raises(ob.InputError, match=message):
        prepared(**options)
