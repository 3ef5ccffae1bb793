import csv
import io
import json
import math
import re
import subprocess
import sys
from html import unescape

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from otdabench.errors import InputError
from otdabench.report.document import Column, Document, Notes, Row, Table, TableCell
from otdabench.report.formats import render
from otdabench.report.frame import to_frame
from otdabench.report.text import one_line
from otdabench.results.loading import load_results
from tests.report.conftest import HOSTILE, cell, draws, hostile_results, results, save, write

FORMATS = ("markdown", "latex", "html", "csv", "json")
CONTRACT = (
    "source target backbone method generator solver baseline options shots labelled_rows seed "
    "evaluation device status accuracy balanced_accuracy seconds solve_seconds marginal_error"
)
markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_markdown_is_aligned_for_a_terminal():
    found = results(draws("probe", [9, 9]), draws("fsgd + emd", [60, 90], status="unconverged"))
    lines = [line for line in render(found, "markdown", ["accuracy"]).splitlines() if "|" in line]
    assert len({len(line) for line in lines}) == 1
    assert len({line.index("±") for line in lines if "±" in line}) == 1


@given(st.text("ab1 .-+=#>_*`[]()!<>&;|\\~$\n\x1b", min_size=1).filter(one_line))
@example("1. a_b_ __c__ &lt; <b> ![a](b) a\\|b")
@example("---")
def test_any_text_stays_text_in_markdown(text):
    table = Table(text, [Column(text, numeric=False)], [Row([TableCell(text)], text)], [text])
    page = markdown.render(write(Document(text, [table, Notes(text, [text], [text])]), "markdown"))
    for tag in ("h2", "h3", "th", "em", "td", "p", "li", "code"):
        found = re.findall(rf"<{tag}(?: [^>]*)?>([^<]*)</{tag}>", page)
        assert {unescape(each).strip() for each in found} == {one_line(text)}, tag


def test_csv_has_a_row_a_cell_with_the_contracts_columns():
    found = results(
        [cell(accuracy=81.25, solver=("emd", {"mask": "none"}), metrics={"rows": 7, "seed": 5})],
        draws("probe", ["missing", "failed"], reason="it broke"),
    )
    rows = list(csv.DictReader(io.StringIO(render(found, "csv"))))
    assert set(CONTRACT.split()) < rows[0].keys()
    assert [(row["status"], row["accuracy"], row["reason"]) for row in rows] == [
        ("ok", "81.25", ""),
        ("missing", "", ""),
        ("failed", "", "it broke"),
    ]
    assert json.loads(rows[0]["options"]) == {"solver": {"mask": "none"}}
    assert (rows[0]["rows"], rows[0]["seed"], rows[0]["metric_seed"]) == ("7.0", "0", "5.0")
    frame = to_frame(found)
    assert list(frame.columns) == list(rows[0])
    assert frame.accuracy[0] == 81.25 and math.isnan(frame.accuracy[1])


@pytest.mark.parametrize("label", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_a_spreadsheet_is_given_no_formula(label):
    found = results([cell(label=label, metrics={label: -1.5})])
    header, row = csv.reader(io.StringIO(render(found, "csv")))
    assert row[header.index("method")][0] == "'"
    assert header[row.index("-1.5")][0] == "'"
    assert to_frame(found).method[0] == label


def test_json_holds_the_tables_and_the_cells_as_they_are():
    content = json.loads(render(hostile_results(), "json"))
    assert [row["method"] for row in content["cells"][::3]] == HOSTILE
    assert content["blocks"][0]["rows"][0]["cells"][2]["value"] == 50.5


@pytest.mark.parametrize("format", FORMATS)
def test_the_order_of_folders_changes_no_byte(tmp_path, format):
    save(tmp_path / "a", draws("fsgd + emd", [1, 2]), draws("probe", [3, 4]), suite="first")
    save(tmp_path / "b", draws("probe", [5, 6], "x -> y", hardware="Other CPU"), suite="second")
    folders = [tmp_path / "a", tmp_path / "b"]
    assert render(load_results(folders), format) == render(load_results(folders[::-1]), format)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("cells", [[], draws("a", ["missing"]), draws("a", ["skipped"])])
def test_results_without_any_score_still_render(cells, format):
    assert ("source,target" if format == "csv" else "demo") in render(results(cells), format)


def test_unknown_names_get_the_nearest_one():
    with pytest.raises(InputError, match="did you mean 'latex'"):
        render(results(), "latx")
    with pytest.raises(InputError, match="did you mean 'timing'"):
        render(results(), "html", ["time"])


def test_the_command_needs_no_heavy_library_and_repeats_its_bytes(tmp_path):
    found = save(tmp_path, hostile_results().cells, draws("a", [1, 2]), draws("b", [2, 4]))
    script = (
        "import sys; from otdabench.cli import app; app(standalone_mode=False);"
        "assert not {'torch', 'pandas', 'scipy.stats', 'matplotlib'} & set(sys.modules)"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script, "report", tmp_path], capture_output=True, check=True
    )
    assert ran.stdout == render(found, "markdown").encode()
