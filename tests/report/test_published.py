import pytest

from otdabench.errors import InputError
from otdabench.report.formats import against_papers
from otdabench.report.report import Report
from otdabench.results.published import read_published, shipped_published
from otdabench.results.records import PublishedValue, Reference
from otdabench_plugins.reports.papers.literature import literature
from otdabench_plugins.reports.papers.matching import find_matches
from tests.report.conftest import REGISTRY, draws, results, write

AS_PUBLISHED = {"backbone": ("resnet50", {"image_size": 224})}
TABLE_1 = Reference(table="source-fiction/1", row="fsgd + emd")  # 83.1 on mnist → usps
CLEAN = """paper,table,source,target,backbone,shots,generator,solver,baseline,accuracy
mine,1,lab,field,resnet18,10,source,emd,,81.5
mine,1,lab,field,resnet18,0,,,dann,70
"""
SHARED = {"paper": "mine", "table": "1", "source": "lab", "target": "field", "backbone": "resnet18"}
VALUES = [
    PublishedValue(**SHARED, shots=10, generator="source", solver="emd", accuracy=81.5),
    PublishedValue(**SHARED, shots=0, baseline="dann", accuracy=70),
]


def matches(cells, own=()):
    return find_matches(Report(results(cells, published=own), REGISTRY))


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ([85.1, 85.1], "matches"),
        ([85.2, 85.2], "above"),
        ([81.0, 81.0], "below"),
        ([74, 79, 84], "undecided"),
        ([70, 96], "undecided"),
        ([83.1], "undecided"),
        ([60, 64, 68], "below"),
        ([83.1, "failed"], "incomplete"),
    ],
)
def test_verdicts(scores, verdict):
    (match,) = matches(draws("fsgd + emd", scores, reference=TABLE_1, **AS_PUBLISHED))
    assert (match.published.accuracy, match.verdict) == (83.1, verdict)


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"data_notes": ["usps: 50 rows"]}, ("data", "usps: 50 rows", "")),
        ({"backbone": "small-cnn"}, ("backbone", "small-cnn", "resnet50")),
        ({"backbone": ("resnet50", {"image_size": 32})}, ("image size", "32", "224")),
        (
            {"backbone": ("resnet50", {"image_size": None}), "metrics": {"image_size": 32}},
            ("image size", "32", "224"),
        ),
        ({"shots": 5}, ("shots", "5", "10")),
        ({"labelled_rows": 0}, ("shots", "0", "10")),
        ({"evaluation": "inductive"}, ("evaluation", "inductive", "transductive")),
        ({"generator": ("fsgd", {"epsilon": 0.1})}, ("epsilon", "0.1", "0.45 or 0.4")),
    ],
)
def test_each_difference_from_the_paper_is_named(change, difference):
    cells = draws("fsgd + emd", [83.1], reference=TABLE_1, **AS_PUBLISHED | change)
    (match,) = matches(cells)
    assert (match.verdict, match.differences) == ("not comparable", [difference])
    text = write(against_papers(results(cells)), "markdown")
    assert (
        f"not comparable: {difference[0]}" in text
        and ", not ".join(filter(None, difference[1:])) in text
    )
    assert "Asadulaev" in text


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "matches"),
        *(
            ({k: v}, "not comparable")
            for k, v in [("weight", 0), ("weight", 1e-6), ("adapt", False)]
        ),
    ],
)
def test_a_verdict_needs_the_methods_defining_options(options, verdict):
    (value,) = (
        v for v in shipped_published() if (v.table, v.baseline, v.target) == ("1", "dan", "usps")
    )
    dan = ("dan", {"mode": "end-to-end", "weight": 1.0, "adapt": True} | options)
    cells = draws(
        "dan", [value.accuracy] * 3, baseline=dan, labelled_rows=0, backbone=value.backbone
    )
    assert [match.verdict for match in matches(cells)] == [verdict]


def test_an_outdated_score_is_shown_and_given_no_verdict():
    (match,) = matches(
        draws("fsgd + emd", [83, 83], reference=TABLE_1, outdated="x", **AS_PUBLISHED)
    )
    assert match.verdict == "outdated"


def test_stand_ins_are_set_beside_the_real_set_but_never_match():
    cells = draws("fsgd + emd", [86.3], "svhn-gray -> mnist", reference=TABLE_1, **AS_PUBLISHED)
    (match,) = matches(cells)
    assert match.published.accuracy == 86.3
    assert match.differences == [("data", "svhn-gray", "svhn")]


def test_tasks_match_by_dataset_and_not_by_alias():
    assert matches(draws("fsgd + emd", [83], source="digits", **AS_PUBLISHED))
    assert not matches(draws("fsgd + emd", [83], source_data="arrays", **AS_PUBLISHED))


def test_without_a_reference_the_closest_tables_are_shown():
    def tables(method, **changes):
        return [m.published.reference.table for m in matches(draws(method, [1], **changes))]

    assert tables("fsgd + emd", **AS_PUBLISHED) == ["source-fiction/1"]
    assert tables("fsgd + emd", **AS_PUBLISHED, shots=3) == ["source-fiction/3"]
    assert tables("source-only", **AS_PUBLISHED, labelled_rows=0) == ["source-fiction/1"]
    assert tables("fsgd + emd", backbone="small-cnn") == ["source-fiction/1", "source-fiction/5"]
    assert tables("mine + emd") == []


@pytest.mark.parametrize(("as_published", "rows"), [(80, 1), ("failed", 2)])
def test_only_the_closest_scored_run_stands_beside_a_number(as_published, rows):
    cells = [
        draws("fsgd + emd", [score], generator=("fsgd", {"epsilon": epsilon}), **AS_PUBLISHED)
        for epsilon, score in ((0.45, as_published), (3, 70))
    ]
    text = write(against_papers(results(*cells)), "markdown")
    assert text.count(" 83.1 |") == rows
    left_out = "1 result (fsgd + emd (generator.epsilon=3)): not comparable: epsilon."
    assert (left_out in text) == (rows == 1)


def test_a_method_without_labels_is_not_listed_again_for_other_shots():
    cells = [
        draws("source-only", [70], shots=shots, labelled_rows=0, backbone="resnet18")
        for shots in (3, 10)
    ]
    blocks = against_papers(results(*cells, draws("fsgd + emd", [80]))).blocks
    titles = [block.title for block in blocks if "source-fiction/5 against" in block.title]
    assert titles == ["source-fiction/5 against resnet18, 10 shots, transductive, cpu"]


def test_a_reference_picks_the_row_and_the_shots_pick_the_number():
    masked = Reference(table="convex-energy/1", row="source + sinkhorn-ss")
    found = [
        matches(draws("source + sinkhorn", [1], reference=masked, backbone="picnn", shots=shots))
        for shots in (10, 100)
    ]
    assert [match.published.accuracy for (match,) in found] == [43.29, 45.98]


def test_the_second_papers_plain_sinkhorn_has_no_mask():
    cells = draws(
        "source + sinkhorn", [1], backbone="picnn", solver=("sinkhorn", {"mask": "forbid"})
    )
    assert [match.differences for match in matches(cells)] == [[("mask", "forbid", "none")]]


def test_a_suites_own_file_may_use_the_suites_names():
    cells = draws(
        "source + emd", [90, 90], "Lab -> Field", source_data="arrays", target_data="arrays"
    )
    assert [match.verdict for match in matches(cells, VALUES)] == ["above"]


def test_every_shipped_number_has_a_citation():
    assert {value.paper for value in shipped_published()} == literature().papers.keys()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("81.5", "81,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "sep=,\nOur numbers, 2 of them\n\n" + CLEAN + "\n,,,,,,,,,\n# the end\n",
        CLEAN.upper().replace("MINE", "mine").replace("ACCURACY", "Accuracy (%)"),
        CLEAN.replace("81.5", "81.5 ± 0.3")
        .replace(",70", ",70%")
        .replace(",1,", ",1.0,")
        .replace(",10,", ",10.0,"),
        CLEAN.replace("81.5", '"81,5"').replace(",source,emd", ",,emd"),
        CLEAN.replace("\n", ",remark\n"),
        CLEAN + CLEAN + "mine,1,lab,field,resnet18,0,,,jan,–\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "mine.csv").write_bytes(text.encode())
    assert read_published(tmp_path / "mine.csv") == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: expected UTF-8 text with the header paper,"),
        (CLEAN.replace("accuracy", "acuracy"), ":1: .*did you mean 'accuracy'"),
        (CLEAN.replace("generator", "generators"), ":1: .*did you mean 'generator'"),
        (CLEAN.replace("shots", "k"), ":1: the header lacks shots"),
        (CLEAN.replace("baseline", "accuracy"), ":1: the column 'accuracy' is there twice"),
        (CLEAN.splitlines()[0], ":1: there are no numbers"),
        (CLEAN.replace("81.5", "81,5"), ":2: this line has 11 fields and the header 10"),
        (CLEAN.replace(",,,dann", ",dann"), ":3: this line has 8 fields"),
        ("\n\n" + CLEAN.replace("70", "170"), ":5: accuracy must be a percentage"),
        (CLEAN.replace(",10,", ",ten,"), ":2: shots must be a whole number"),
        (CLEAN.replace("emd,,", "emd,dann,"), ":2: name either a baseline"),
        (CLEAN.replace("mine,1,lab,field,resnet18,0", ",1,lab,field,resnet18,0"), ":3: paper is"),
        (CLEAN.replace("81.5", "0.815").replace("70", "0.7"), ":2: .*81.5 in place of 0.815"),
        (CLEAN + "mine,1,lab,field,resnet18,0,,,dann,71", ":4: line 3 gives 70"),
        (CLEAN.replace("dann", "dénn"), ":3: this is not UTF-8"),
    ],
)
def test_a_fault_in_a_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "mine.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(InputError, match=f"mine.csv{message}"):
        read_published(tmp_path / "mine.csv")
