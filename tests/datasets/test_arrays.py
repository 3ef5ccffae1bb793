import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

import otdabench as ob
from otdabench_plugins.datasets.arrays import ArrayFiles
from otdabench_plugins.datasets.labels import class_name

ROWS = [[0.5, 1200.5], [-2.125, 0.25], [3.0, 4.0]]
NAMES = ["cat", "dog", "cat"]
CLEAN = "a,b,label\n0.5,1200.5,cat\n-2.125,0.25,dog\n3,4,cat\n"


def contents(domain, split="train"):
    split = getattr(domain, split)
    return split.inputs.read().tolist(), [domain.classes[label] for label in split.labels]


def load(path, **options):
    return ArrayFiles(path=path, **options).load(path.parent)


@pytest.fixture
def load_text(tmp_path):
    def load_text(text, **options):
        file = tmp_path / "rows.CSV"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(file, **options)

    return load_text


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , "), {}),
        ("\n" + CLEAN.replace("\n", "\n  \n,,\n"), {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace("label", "Class"), {}),
        (CLEAN.replace("label", "y"), {}),
        (CLEAN.replace("a,b", "x,y"), {}),
        (CLEAN.replace("label", "animal"), {"labels": -1}),
        (CLEAN.replace("0.25", "25e-2").replace("dog", ' "dog"'), {}),
        (",a,b,label\n0,0.5,1200.5,cat\n1,-2.125,0.25,dog\n2,3,4,cat\n", {}),
        ("label,0,1\ncat,0.5,1200.5\ndog,-2.125,0.25\ncat,3,4", {}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        (CLEAN.replace(",", "|"), {"delimiter": "|"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("Survey, 2020\n\n" + CLEAN, {"skip_lines": 1}),
        (CLEAN.partition("\n")[2], {"header": False, "labels": 3}),
        (CLEAN.replace("label", "Animal"), {"labels": "animal"}),
        (CLEAN.replace("\n", ",note\n"), {"ignore": "NOTE"}),
        (CLEAN.replace("\n", ",note\n"), {"features": ["a", "b*"]}),
        (CLEAN.replace("4,cat", "4,CAT."), {"merge_labels": True}),
    ],
)
def test_a_table_as_people_save_it(load_text, text, options):
    assert contents(load_text(text, **options)) == (ROWS, NAMES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "line 2, column 'a': '0,5'.*`decimal: \",\"`"),
        (CLEAN.replace("1200.5", '"1,200"'), "line 2, column 'b': '1,200'.*decimal"),
        (CLEAN.replace("1200.5", "1,200.5"), "line 2 has 4 cells, but line 1 has 3"),
        (CLEAN.replace("\n3,4", "\n\n3"), "line 5 has 2 cells"),
        (CLEAN.replace("0.25", ""), "line 3, column 'b': '' is not a number"),
        (CLEAN.replace("0.25", "1_2"), r"'1_2' is not a number.*`ignore: \['b'\]`"),
        (CLEAN.replace("0.25", "NaN"), "line 3, feature 'b': nan"),
        (CLEAN.replace("0.25", "1e39"), "line 3, feature 'b'.*beyond float32"),
        (CLEAN.replace("cat", "-1").replace("dog", "NA"), "line 3 has no label.*-1"),
        (CLEAN.replace("cat", "1").replace("dog", ""), "line 3 has no label.*other class"),
        (CLEAN.replace("cat", "1").replace("dog", "-1.2"), "line 3 has the label -1.2"),
        (CLEAN.replace("cat", ".5").replace("dog", ""), "line 2 has the label .5"),
        (CLEAN.replace("dog", '"dog'), "line 3.*quote"),
        (CLEAN.replace("4,cat", "4,Cat"), r"'cat' \(line 2\) and 'Cat' \(line 4\).*merge_labels"),
        (CLEAN.replace("4,cat", "4,cat."), r"'cat\.' \(line 4\).*merge_labels"),
        ("Survey\n" + CLEAN, "line 1.*'Survey'.*`skip_lines`"),
        (CLEAN.partition("\n")[2], "line 1.*`header: false`"),
        (CLEAN.replace("a,b", "a,class"), "both 'class' and 'label'.*`labels`"),
        (CLEAN.replace("a,b", "Sample ID,b"), r"`ignore: \['Sample ID'\]`"),
        ("n,label\n" + "".join(f"{n},{n // 15}\n" for n in range(30)), "'n' seems to number"),
        (CLEAN.replace("dog", "bête").encode("cp1252"), "`encoding`"),
        ("label\ncat\n", "no feature column"),
        ("a,b,label\n", "no rows"),
        ("", "empty"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(load_text, text, message):
    with pytest.raises(ob.InputError, match=rf"rows\.CSV: .*{message}"):
        load_text(text)


def test_options_do_not_hide_a_doubt(load_text):
    with pytest.raises(ob.InputError, match=r"line 2, column 'a': '1\.234'"):
        load_text("a;label\n1.234;cat\n", decimal=",")
    with pytest.raises(ob.InputError, match="header: false"):
        load_text("7,8,3\n5,6,1\n", labels=3)
    with pytest.raises(ob.InputError, match="'1' seems to number"):
        load_text("".join(f"{n},0.5,a\n" for n in range(30)), header=False, labels=3)
    with pytest.raises(ob.InputError, match="did you mean 'b'"):
        load_text(CLEAN, ignore="bb")


def test_words_that_mean_missing_elsewhere_are_classes(load_text):
    assert load_text("a,label\n1,NA\n2,EU\n3,None\n").classes == ["EU", "NA", "None"]


@given(st.integers(-(2**24), 2**24))
def test_a_number_has_one_name(number):
    spellings = [number, float(number), np.float32(number), f" {number} ", f"{number:.18e}"]
    spellings += [f"{number:+09}", f"{number}.0", str(number).encode()]
    assert set(map(class_name, spellings)) == {str(number)}


@given(st.lists(st.integers(-(2**62), 2**62), min_size=1, max_size=8))
def test_any_integers_are_labels_in_order_of_value(tmp_path_factory, labels):
    file = tmp_path_factory.getbasetemp() / "integers.npz"
    np.savez(file, features=np.zeros((len(labels), 1)), labels=labels)
    domain = load(file)
    assert contents(domain)[1] == [str(label) for label in labels]
    assert domain.classes == [str(label) for label in sorted(set(labels))]


@pytest.mark.parametrize(
    "arrays",
    [
        {"features": ROWS, "labels": NAMES},
        {"X": ROWS, "y": np.array(NAMES, "S")[:, None], "notes": np.array([{}])},
    ],
)
def test_npz(tmp_path, arrays):
    np.savez(tmp_path / "rows.npz", **arrays)
    assert contents(load(tmp_path / "rows.npz")) == (ROWS, NAMES)


def test_npz_images(tmp_path):
    np.savez(tmp_path / "rows.npz", images=np.zeros((3, 4, 5, 3), np.uint8), labels=NAMES)
    assert load(tmp_path / "rows.npz").train.inputs.shape == (3, 4, 5)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": ROWS, "labels": np.array([Trap()] * 3)}, "pickled"),
        ({"rows": ROWS, "labels": NAMES}, "no 'features' among 'rows', 'labels': set `features`"),
        ({"features": ROWS, "labels": [1, 2]}, "3 rows, but 'labels' has 2"),
        ({"features": ROWS, "labels": np.eye(3)}, "one whole number or text a row"),
        ({"features": ROWS, "labels": [1, 2, 0.5]}, "row 3 has the label 0.5"),
        ({"features": [[1, 2], [3, np.inf]], "labels": [1, 2]}, "row 2, feature 2: inf"),
        ({"images": np.zeros((3, 4, 4)), "labels": NAMES}, "uint8"),
        ({"features": np.zeros((0, 2)), "labels": []}, "no rows"),
    ],
)
def test_a_bad_npz_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "rows.npz", **arrays)
    with pytest.raises(ob.InputError, match=message):
        load(tmp_path / "rows.npz")


@pytest.mark.parametrize("rows", [ROWS, np.transpose(ROWS), sparse.csc_array(ROWS)])
@pytest.mark.parametrize("labels", [NAMES, np.array(NAMES, object)], ids=["chars", "cells"])
def test_mat(tmp_path, rows, labels):
    savemat(tmp_path / "rows.mat", {"fea": rows, "gnd": labels})
    assert contents(load(tmp_path / "rows.mat", features="fea", labels="gnd")) == (ROWS, NAMES)


def test_parquet(tmp_path):
    file = tmp_path / "rows.parquet"
    frame = pd.DataFrame(ROWS, index=[7, 3, 5], columns=["a", "b"])
    frame.assign(label=pd.Categorical(NAMES)).to_parquet(file)
    assert contents(load(file)) == (ROWS, NAMES)
    pd.DataFrame({"embedding": ROWS, "label": NAMES, "file": list("xyz")}).to_parquet(file)
    assert contents(load(file, ignore="file")) == (ROWS, NAMES)
    with pytest.raises(ob.InputError, match=r"`ignore: \['file'\]`"):
        load(file)
    frame.assign(label=pd.array([1, None, 2], "Int64")).to_parquet(file)
    assert contents(load(file))[1] == ["1", ob.UNLABELLED, "2"]
    frame.assign(label=[1, None, 2.5]).to_parquet(file)
    with pytest.raises(ob.InputError, match=r"row 3 has the label 2\.5"):
        load(file)
    frame.assign(b=pd.array([1, 2, None], "Int64"), label=NAMES).to_parquet(file)
    with pytest.raises(ob.InputError, match="row 3, feature 'b'"):
        load(file)


@pytest.mark.parametrize(
    "suffix",
    [".npz", ".mat", ".parquet", ".pkl", ".pt", ".safetensors", ".h5", ".xlsx", ".csv.gz", ".svm"],
)
@pytest.mark.parametrize("content", [b"", b"\x80\x04 not that format" * 20])
def test_a_file_of_another_format_is_refused(write_files, suffix, content):
    with pytest.raises(ob.InputError, match=f"rows{suffix}: "):
        load(write_files({f"rows{suffix}": content}) / f"rows{suffix}")


def test_train_and_test_are_matched_by_column_name_and_label(write_files):
    folder = write_files(
        {
            "train.csv": b"a,b,label\n1,2,1\n3,4,10\n",
            "Test.tsv": b"label\tB\tA\n10.0\t6\t5\n2\t8\t7",
        }
    )
    domain = load(folder)
    assert domain.classes == ["1", "2", "10"]
    assert contents(domain, "test") == ([[5, 6], [7, 8]], ["10", "2"])


def test_a_doubtful_folder_is_refused(write_files, tmp_path):
    def refusal():
        with pytest.raises(ob.InputError) as caught:
            load(tmp_path)
        return str(caught.value)

    write_files({"train.csv": CLEAN.encode()})
    assert "has none of test.csv" in refusal()
    np.savez(tmp_path / "test.npz", features=[[1, 2, 3]], labels=["cat"])
    assert "shape (3,), but the train file's have (2,)" in refusal()
    write_files({"test.csv": b"a,c,label\n1,2,cat"})
    assert "keep one" in refusal()
    (tmp_path / "test.npz").unlink()
    assert "column 'b' is in only one" in refusal()
    by_position = load(tmp_path, match_columns="position")
    assert (contents(by_position, "test")[0], by_position.columns) == ([[1, 2]], ())


def run_tables(write_files, source, target):
    suite = (
        "name: own\ndatasets:\n  lab: {use: arrays, path: lab.csv}\n"
        "  field: {use: arrays, path: field.csv}\ntasks: [lab -> field]\n"
        "backbones: [identity]\nshots: [0]\nseeds: 1\nmethods:\n  - baseline: source-only\n"
    )
    texts = {"lab.csv": source, "field.csv": target, "own.yaml": suite}
    folder = write_files({name: text.encode() for name, text in texts.items()})
    return ob.run(folder / "own.yaml", output=folder / "out", jobs=0)


LAB = "a,b,label\n" + "".join(f"{5 + n / 9},0,1\n0,{5 + n / 9},2\n" for n in range(9))


def test_two_domains_columns_are_matched_by_name(write_files):
    field = "Label;B;A\n" + "".join(f"1.0;0;{4 + n / 9}\n2.0;{4 + n / 9};0\n" for n in range(9))
    assert run_tables(write_files, LAB, field)["accuracy"].tolist() == [100]


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("c,label\n" + "1,1\n2,1\n3,1\n4,2\n5,2\n6,2\n", "feature|dimension"),
        (LAB.replace(",1\n", ",x\n").replace(",2\n", ",y\n"), "class"),
    ],
)
def test_tables_that_do_not_fit_together_are_refused(write_files, field, message):
    with pytest.raises(ob.InputError, match=message):
        run_tables(write_files, LAB, field)


@pytest.mark.parametrize("mark", ["", " ", "NA", "-1", "-1.0", "−1", "-01", "-1.000e+00"])
def test_an_unlabelled_row_has_one_name(load_text, mark):
    assert contents(load_text(f"a,label\n.1,1\n.2,{mark}\n.3,2\n"))[1] == [
        "1",
        "-1" if "1" in mark else ob.UNLABELLED,
        "2",
    ]


def test_a_file_without_labels(load_text, tmp_path):
    assert contents(load_text("a,b\n1,2\n", labels="none")) == ([[1, 2]], [ob.UNLABELLED])
    assert contents(load_text("a,label\n1,2\n", labels="none")) == ([[1]], [ob.UNLABELLED])
    np.savez(tmp_path / "rows.npz", X=ROWS)
    assert contents(load(tmp_path / "rows.npz", labels="none")) == (ROWS, [ob.UNLABELLED] * 3)


def test_boolean_columns(load_text):
    assert contents(load_text("a,b,label\nTrue,2,x\nFALSE,3,z\n"))[0] == [[1, 2], [0, 3]]


def test_a_first_row_is_not_lost_to_the_header(load_text):
    assert contents(load_text("5,6,1\n7,8,2\n", labels=-1)) == ([[5, 6], [7, 8]], ["1", "2"])
    with pytest.raises(ob.InputError, match="header: false"):
        load_text(CLEAN.partition("\n")[2], labels=-1)


def test_a_square_mat_must_say_where_its_samples_are(tmp_path):
    rows = np.arange(9).reshape(3, 3)
    savemat(file := tmp_path / "rows.mat", {"fts": rows, "labels": NAMES})
    with pytest.raises(ob.InputError, match=r"3×3.*`samples: columns`"):
        load(file)
    assert contents(load(file, samples="rows"))[0] == rows.tolist()
    assert contents(load(file, samples="columns"))[0] == rows.T.tolist()
