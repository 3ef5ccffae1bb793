import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import otdabench as ob
from otdabench_plugins.datasets.arrays import ArrayFiles
from otdabench_plugins.datasets.leaks import leaks

RANDOM = np.random.default_rng(0)
LABELS = np.repeat([0, 1, 2], 100)
ROWS = np.arange(300)


def load(folder, columns, shuffled=False, **options):
    noise = np.random.default_rng(1).normal(size=(300, 3))
    table = pd.DataFrame(noise).add_prefix("f").assign(**columns, label=LABELS)
    table = table.sample(frac=1, random_state=0) if shuffled else table
    table.to_csv(folder / "rows.csv", index=False)
    return ArrayFiles(path=folder / "rows.csv", **options).load(folder)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "columns",
    [
        {"k": ROWS + (ROWS > 50)},
        {"k": 9000 - 10 * ROWS},
        {"k": np.sort(RANDOM.choice(1000, 300, replace=False))},
        {"k": 1000 * LABELS + ROWS % 100},
        {"k": np.maximum(ROWS, 1)},
        {"k": LABELS},
        {"k": np.array([0.5, -7, 3])[LABELS]},
        {"k": LABELS == 0, "m": LABELS == 1},
        {"ImageID": RANDOM.integers(10**9, size=300)},
        {"patient_no": ROWS // 10},
        {"class_idx": np.where(ROWS % 9, LABELS, 0)},
    ],
    ids=lambda columns: "-".join(columns),
)
def test_a_column_that_gives_away_the_label_is_refused(tmp_path, columns, shuffled):
    with pytest.raises(ob.InputError) as refusal:
        load(tmp_path, columns, shuffled)
    assert f"`ignore: {list(columns)}`" in str(refusal.value)
    assert load(tmp_path, columns, ignore=list(columns)).train.inputs.shape == (3,)
    assert load(tmp_path, columns, features="*").train.inputs.shape == (3 + len(columns),)


def test_rising_stamps_in_a_sorted_table_are_refused(tmp_path):
    with pytest.raises(ob.InputError, match="'when' seems to number"):
        load(tmp_path, {"when": np.sort(RANDOM.choice(10**9, 300, replace=False))})


@pytest.mark.parametrize(
    "columns",
    [
        {"k": LABELS + RANDOM.normal(0, 1e-3, 300)},
        {"k": 100 * LABELS + RANDOM.integers(50, size=300)},
        {"k": 10**7 * LABELS + RANDOM.integers(10**6, size=300)},
        {"k": np.where(ROWS % 50, LABELS, 1)},
        {"feathers": LABELS == 0},
        {"k": np.ones(300)},
        {"acid": ROWS % 7, "refractive_index": ROWS % 5, "LipId": ROWS % 3 / 7},
    ],
    ids=lambda columns: "-".join(columns),
)
def test_a_feature_that_is_merely_good_stays(tmp_path, columns):
    assert load(tmp_path, columns).train.inputs.shape == (3 + len(columns),)


@given(st.integers(0, 1000), st.integers(20, 200), st.sampled_from([2, 30, 300, 10**4, 10**7]))
def test_measured_counts_are_never_taken_for_leaks(seed, rows, spread):
    random = np.random.default_rng(seed)
    labels = np.sort(random.integers(3, size=rows))
    counts = np.round(spread * (labels[:, None] + random.normal(size=(rows, 20))))
    assert leaks(counts, labels.astype(str)) == []


def test_a_label_left_in_an_array_is_refused(tmp_path):
    np.savez(file := tmp_path / "rows.npz", X=np.c_[RANDOM.normal(size=(300, 4)), LABELS], y=LABELS)
    with pytest.raises(ob.InputError, match="column 5 of 'X' is the label"):
        ArrayFiles(path=file).load(tmp_path)
    assert ArrayFiles(path=file, features="X").load(tmp_path).train.inputs.shape == (5,)
