import json
import os
import re
import subprocess
from html import unescape

import pytest

from otdabench.report.formats import render
from otdabench.report.text import one_line
from otdabench.results.loading import Results
from tests.report.conftest import HOSTILE, draws, hostile_results, program, results

# Uses the page as a reader would, and leaves what it saw in an attribute.
READER = """<script>
const [table, hostile] = document.querySelectorAll("table");
const labels = (t) => [...t.tBodies[0].rows].filter((row) => row.checkVisibility())
  .map((row) => row.cells[0].textContent);
const click = (n) => { table.querySelectorAll("th button")[n].click(); return labels(table); };
const type = (text) => {
  const box = document.querySelector("input");
  box.value = text;
  box.dispatchEvent(new Event("input"));
  return labels(table);
};
document.body.dataset.seen = JSON.stringify({
  hostile: labels(hostile),
  elements: document.querySelectorAll("main i, main img, main script").length,
  loaded: performance.getEntriesByType("resource").length,
  start: labels(table),
  clicks: [click(2), click(2), click(2)],
  filtered: [type("EMD"), type("controls"), type("fsgd emd"), type("no such row")],
  sorted_and_filtered: (type("emd"), click(2)),
  by_name: (type(""), click(0)),
});
</script>"""
START = ["Controls", "probe", "broken", "OT", "source + emd", "fsgd + emd"]


IN_VIEW = """<script>
const box = document.querySelector(".scroll");
const shows = (cell) => {
  const { left, right, top, bottom } = cell.getBoundingClientRect();
  const at = (x) => document.elementFromPoint(x, (top + bottom) / 2);
  return [left + 2, right - 2].every((x) => cell.contains(at(x)));
};
const cells = [...box.querySelector("tbody tr:last-child").cells];
const look = (scroll) => {
  box.scrollLeft = scroll;
  return [cells[0], cells.at(-4), cells.at(-3)].map(shows);
};
document.body.dataset.seen = JSON.stringify({
  overflows: box.scrollWidth > box.clientWidth, shown: [look(0), look(200), look(9999)],
});
</script>"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    hostile = hostile_results()
    scores = {"probe": 80, "broken": "failed", "source + emd": 9, "fsgd + emd": 100}
    cells = [cell for method, score in scores.items() for cell in draws(method, [score], shots=3)]
    page = render(Results(cells + hostile.cells, hostile.commands, []), "html")
    return browse(tmp_path_factory.mktemp("page"), page + READER)


def browse(folder, page):
    (folder / "page.html").write_text(page, encoding="utf-8")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    ran = subprocess.run(
        [
            program("chromium"),
            *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
            *("--disable-background-networking", "--disable-component-update"),
            *(["--no-sandbox"] if is_root else []),
            f"--user-data-dir={folder / 'profile'}",
            "--window-size=1400,900",
            "--dump-dom",
            (folder / "page.html").as_uri(),
        ],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    found = re.search('data-seen="([^"]*)"', ran.stdout)
    assert found, ran.stderr
    return json.loads(unescape(found[1]))


def test_a_column_sorts_by_number_with_gaps_last_and_then_restores_the_groups(seen):
    assert seen["start"] == START
    assert seen["clicks"] == [
        ["fsgd + emd", "probe", "source + emd", "broken"],
        ["source + emd", "probe", "fsgd + emd", "broken"],
        START,
    ]
    assert seen["by_name"] == ["broken", "fsgd + emd", "probe", "source + emd"]


def test_the_filter_keeps_rows_that_have_every_word(seen):
    assert seen["filtered"] == [START[3:], START[:3], ["OT", "fsgd + emd"], []]
    assert seen["sorted_and_filtered"] == ["fsgd + emd", "source + emd"]


def test_labels_stay_text_and_the_page_loads_nothing(seen):
    assert set(map(one_line, HOSTILE)) == set(seen["hostile"])
    assert seen["elements"] == seen["loaded"] == 0


def test_the_method_and_the_average_stay_in_view_at_1400_pixels(tmp_path):
    cells = [draws("a", [50, 51], f"source{n} -> target{n}") for n in range(12)]
    found = browse(tmp_path, render(results(*cells), "html", ["accuracy"]) + IN_VIEW)
    assert found == {"overflows": True, "shown": [[True] * 3] * 3}
