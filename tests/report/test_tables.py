"""Control of a table, from a suite's `tables` and from the command line."""

from dataclasses import replace
from pathlib import Path

import pytest

from otdabench.cli.report import read_tables
from otdabench.errors import InputError
from otdabench.report.formats import render, write_tables
from otdabench.report.frame import table as table_frame
from otdabench.report.tables import table_spec
from otdabench.results.records import PublishedValue
from tests.report.conftest import (
    build,
    command,
    draws,
    only_table,
    results,
    save,
    tables,
    texts,
    write,
)

AW, WA = "office31/amazon -> office31/webcam", "office31/webcam -> office31/amazon"


def office(method, there, back, **changes):
    changes = {"shots": 0, "backbone": "resnet50"} | changes
    cells = []
    for task, score in ((AW, there), (WA, back)):
        source, target = ((name, {"split": "none"}) for name in task.split(" -> "))
        cells += draws(method, [score] * 2, task, source_data=source, target_data=target, **changes)
    return cells


CELLS = (
    office("source-only", 70, 60),
    office("fsgd + emd", 80, 50),
    office("dann", 75, 65, label="dann(mode=features)"),
)


def headings(task_names, **asked):
    (table,) = tables(*(draws("a", [1], task) for task in task_names), hide="labels", **asked)
    return [column.title for column in table.columns[1 : 1 + len(task_names)]]


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([AW, WA], ["A→W", "W→A"]),
        (["mnist -> mnist-m", "svhn -> mnist"], ["M→MM", "S→M"]),
        (["svhn -> stl10"], ["svhn → stl10"]),
        (["x/sun -> x/sea"], ["sun → sea"]),
        (
            ["office31/amazon -> modern-office31/amazon"],
            ["office31/amazon → modern-office31/amazon"],
        ),
    ],
)
def test_tasks_go_by_their_initials_where_those_are_unambiguous(tasks, expected):
    assert headings(tasks) == expected


def test_several_sources_and_full_names():
    cells = draws("a", [1], "p/art + p/photo -> p/sketch", source_data="+")
    assert "A+P→S" in only_table(cells)["a"]
    assert "art + photo → sketch" in only_table(cells, short_names=False)["a"]


def test_methods_and_tasks_are_kept_in_the_order_given_and_averaged_alone():
    table = only_table(
        *CELLS, methods=["DANN", "*emd", "source-only"], tasks=["W->A", "amazon -> *"]
    )
    assert list(table) == ["dann(mode=features)", "fsgd + emd", "source-only"]
    assert list(table["fsgd + emd"])[2:4] == ["W→A", "A→W"]
    table = only_table(*CELLS, drop=["dann", "A→W"])
    assert [list(row.values()) for row in table.values()] == [
        ["source-only", "0", "*60.0 ± 0.0", "1.0"],
        ["fsgd + emd", "0", "50.0 ± 0.0", "2.0"],
    ]


def test_renaming_hiding_decimals_and_the_second_best():
    (table,) = tables(
        *CELLS,
        rename={"fsgd + emd": "Ours", "A→W": "There", "Average": "Avg", "Controls": "Baselines"},
        hide=["labels", "rank", "deviation"],
        decimals=2,
        underline_second=True,
    )
    assert texts(table)["Ours"] == {
        "Method": "Ours",
        "There": "*80.00",
        "W→A": "50.00",
        "Avg": "_65.00",
    }
    assert texts(table)["dann(mode=features)"]["There"] == "_75.00"
    assert table.rows[0].group == "Baselines"


def test_a_papers_table_carries_the_notes_on_its_data():
    (table,) = tables(draws("a", [1], data_notes=["mnist: cut", "usps: cut"]), caption="Mine")
    assert "Data of mnist, usps: cut." in table.notes


def test_rows_that_are_renamed_alike_can_still_be_told_apart():
    assert "X (source-only)" in only_table(*CELLS, rename={"*o*": "X"})


def test_only_a_label_given_as_latex_is_latex():
    raw = {"latex": r"\textsc{Ours}", "text": "Ours"}
    asked = {"rename": {"fsgd + emd": raw, "dann": r"\textsc{x}"}, "caption": {"latex": r"$\mu$"}}
    document = build(results(*CELLS), ["accuracy"], **asked)
    latex, markdown = write(document, "latex"), write(document, "markdown")
    assert latex.count(r"\textsc") == 1 and r"\caption{$\mu$}" in latex
    assert "| Ours " in markdown and "Accuracy on office31" in markdown


@pytest.mark.parametrize(
    ("what", "change", "groups"),
    [
        ("shots", {"shots": 3}, ("1 shot", "3 shots")),
        ("backbones", {"backbone": "dinov2-small"}, ("resnet50", "dinov2-small")),
    ],
)
def test_column_groups_each_have_their_own_best(what, change, groups):
    first = office("a", 70, 60, shots=1), office("b", 80, 70, shots=1)
    table = only_table(*first, office("a", 90, 90, **{"shots": 1} | change), side_by_side=what)
    assert [[row[f"{group}: Average"] for group in groups] for row in table.values()] == [
        ["65.0 ± 0.0", "*90.0 ± 0.0"],
        ["*75.0 ± 0.0", "–"],
    ]


def test_published_rivals_are_quoted_and_never_compete():
    (table,) = tables(
        *CELLS, quote=["DANN", "source-only (SHOT 2020)"], cite={"SHOT 2020": "liang"}
    )
    rows = texts(table)
    assert list(rows["DANN (TLlib 2024)"].values()) == [
        *("DANN (TLlib 2024)*", "0", "91.4", "70.4", "80.9", "–")
    ]
    assert rows["fsgd + emd"]["A→W"] == "*80.0 ± 0.0" and len(rows) == 5
    assert table.rows[0].group == "Quoted: resnet50, fine-tuned"
    assert "Transfer-Learning-Library; the epoch is the best on test labels" in table.notes[-1]
    assert table.rows[1].cells[0].latex == r"source-only~\cite{liang}"


def test_a_quote_has_the_tables_label_space_and_names_another_split():
    partial = only_table(office("a", 1, 1, label_space="partial"), quote="*")
    assert "IWAN (TLlib 2024)" in partial and "MDD (TLlib 2024)" not in partial
    (table,) = tables(draws("a", [1], AW, backbone="resnet50"), quote="SPL")
    assert table.rows[0].group == "Quoted: resnet50, frozen, split: none, 0 shots"


def test_a_suites_own_numbers_can_be_quoted():
    shared = {"paper": "Roe 2025", "table": "2", "backbone": "resnet18", "shots": 10}
    own = PublishedValue(**shared, source="lab", target="field", baseline="theirs", accuracy=81.5)
    found = results(draws("a", [1], "Lab -> Field"), published=[own])
    (table,) = build(found, ["accuracy"], quote="theirs").blocks
    assert texts(table)["theirs (Roe 2025)"]["L→F"] == "81.5"


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"methods": "source-onyl"}, "unknown method 'source-onyl'; did you mean 'source-only'"),
        ({"tasks": "A→D"}, "unknown task"),
        ({"drop": "shot"}, "unknown method or task"),
        ({"rename": {"Avrage": "x"}}, "did you mean 'Average'"),
        ({"quote": "PADA"}, "unknown published method"),
        ({"shots": 3}, "unknown number of shots '3'"),
        ({"drop": "*"}, "keeps no method"),
    ],
)
def test_a_name_that_fits_nothing_is_refused(asked, message):
    with pytest.raises(InputError, match=message):
        tables(*CELLS, **asked)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"capton": "x"}, "did you mean 'caption'"),
        ({"label": "a}b"}, "label"),
        ({"name": "../x"}, "name"),
        ({"decimals": -1}, "decimals"),
        ({"hide": "ranks"}, "hide"),
    ],
)
def test_a_fault_in_a_table_is_named(given, message):
    with pytest.raises(InputError, match=message):
        table_spec(given)


def test_a_suites_tables_are_written_and_one_that_fails_costs_only_itself(tmp_path):
    found = results(*CELLS, tables=[{"name": "main", "label": "tab:x"}, {"methods": "absent"}])
    (tmp_path / "2.tex").write_text("from an earlier run")
    assert write_tables(found, tmp_path) == list(tmp_path.iterdir()) == [tmp_path / "main.tex"]
    assert r"\label{tab:x}" in (tmp_path / "main.tex").read_text()
    text = render(found, "markdown")
    assert "unknown method 'absent'" in text and "### Accuracy on office31" in text
    assert render(replace(found, tables=[{"caption": "Mine"}]), "markdown").count("A→W") == 2


def test_the_command_line_gives_the_table_alone_as_a_suite_would(tmp_path):
    save(tmp_path / "run", *CELLS, office("broken", "failed", "failed", reason="no memory"))
    (suite := tmp_path / "suite.yaml").write_text(
        "tables:\n- {methods: [dann, source-only], rename: {'dann(mode=features)': a=b},\n"
        "   quote: DANN, wide: true, caption: Mine, label: 'tab:a', hide: rank}"
    )
    options = (
        *("--method", "dann", "--method", "source-only", "--rename", "dann(mode=features)=a=b"),
        *("--quote", "DANN", "--wide", "--caption", "Mine", "--label", "tab:a", "--hide", "rank"),
    )
    ran = command("report", tmp_path / "run", "--format", "latex", *options)
    assert (
        ran.stdout
        == command("report", tmp_path / "run", "--format", "latex", "--tables", suite).stdout
    )
    assert ran.stdout.count(r"\caption") == 1 and ran.stdout.endswith("\\end{table*}\n")
    assert "a=b &" in ran.stdout and "no memory" in ran.stderr
    suite.write_text("name: x")
    with pytest.raises(InputError, match="has no `tables`"):
        read_tables(suite)


def test_the_same_table_as_a_frame(tmp_path):
    save(tmp_path, *CELLS, office("dann", 85.25, 75, shots=3, label="dann(mode=features)"))
    frame = table_frame(tmp_path, shots=0, quote="DANN", rename={"dann": "Theirs"})
    assert frame.loc["Theirs", "Average"] == 70 and frame.loc["DANN (TLlib 2024)*", "A→W"] == 91.4
    frame = table_frame(tmp_path, side_by_side="shots", methods="dann")
    assert frame["3 shots", "A→W"].tolist() == [85.25]
    assert table_frame(tmp_path, text=True, shots=0).loc["fsgd + emd", "A→W"] == "80.0 ± 0.0"
    assert table_frame(tmp_path).index.nlevels == 2


def test_the_manual_shows_the_shipped_table():
    root = Path(__file__).parents[2]
    suite = root / "suites/office31-table.yaml"
    shown = (root / "docs/tables.md").read_text("utf-8").split("```yaml\n")[1].split("```")[0]
    assert suite.read_text("utf-8").endswith(shown)
    methods = ("source-only", "source + emd", "dann", "shot", "refined-transport")
    found = results(*(office(method, 70, 60) for method in methods), tables=read_tables(suite))
    (table,) = build(found, ["tables"]).blocks
    assert len(table.rows) == 13 and table.rows[-1].group == "Measured: resnet50, frozen"
