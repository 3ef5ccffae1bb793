"""Metrics, sections, figures and formats that others write."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import otdabench as ob
from otdabench.registry import Registry
from otdabench.report.document import Column, Row, Table, TableCell
from otdabench.report.formats import render
from otdabench.report.frame import to_frame
from tests.report.conftest import command, draws, results, save

PLUGIN = """
import otdabench as ob
from otdabench.report.document import Notes

class Count(ob.Section):
    name = "count"
    def blocks(self, report):
        return [Notes("Counted", [f"{len(report.results.cells)} cells"])]

class Dots(ob.Figure):
    name = "dots"
    def draw(self, report):
        from matplotlib.figure import Figure
        yield "My dots", Figure()

class Titles(ob.Format):
    name = "titles"
    suffixes = (".titles",)
    def write(self, document):
        return "|".join(block.title for block in document.blocks)

@ob.hookimpl
def otdabench_sections(): return [Count]
@ob.hookimpl
def otdabench_figures(): return [Dots]
@ob.hookimpl
def otdabench_formats(): return [Titles]
"""


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    answers = np.array([[0, 0, 1, 0], [0, 0, 1, 1]])
    return save(tmp_path / "run", draws("a", [75]), predictions=lambda cell: answers)


def test_a_file_adds_a_section_a_figure_and_a_format(tmp_path, stored):
    (tmp_path / "mine.py").write_text(PLUGIN)
    shared = tmp_path / "run", "--plugin", tmp_path / "mine.py", "-o", tmp_path / "out.titles"
    assert command("report", *shared, "--figures", tmp_path, "--figure", "dots").exit_code == 0
    assert (tmp_path / "out.titles").read_text().endswith("|Counted|Provenance")
    assert [path.name for path in tmp_path.glob("*.png")] == ["my-dots.png"]
    assert command("compare", *shared, "--against", tmp_path / "run").exit_code == 0
    assert (tmp_path / "out.titles").read_text() == "Summary"


def test_the_manuals_section_works(tmp_path, stored):
    page = (Path(__file__).parents[2] / "docs/report-plugins.md").read_text("utf-8")
    (tmp_path / "mine.py").write_text(page.split("```python")[1].split("```")[0])
    ran = command(
        "report", tmp_path / "run", "--plugin", tmp_path / "mine.py", "--section", "worst-draw"
    )
    assert "### Worst draw" in ran.stdout and "75.0" in ran.stdout


def test_a_scaffolded_metric_scores_stored_results_without_torch(tmp_path, stored):
    assert command("plugin", "new", "metric", "worst", "--dir", tmp_path / "new").exit_code == 0
    assert (
        '[project.entry-points."otdabench.reports"]'
        in (tmp_path / "new/pyproject.toml").read_text()
    )
    script = (
        "import sys, runpy; from otdabench.cli import app; app(standalone_mode=False);"
        "runpy.run_path('tests/test_metric.py')['test_it_scores_known_predictions']();"
        "assert 'torch' not in sys.modules"
    )
    options = ["--plugin", "otdabench_worst/__init__.py", "--metric", "worst"]
    text = subprocess.check_output(
        [sys.executable, "-c", script, "report", tmp_path / "run", *options],
        cwd=tmp_path / "new",
        encoding="utf-8",
    )
    assert "### worst: " in text and "**50.0**" in text


@pytest.mark.parametrize(
    "fault",
    [
        lambda: 1 / 0,
        lambda: sys.exit(1),
        lambda: None,
        lambda: ["text"],
        lambda: [Table("x", [Column("a")], [Row([])])],
        lambda: [Table("x", [Column("a")], [Row([TableCell(1.5)])])],
    ],
)
def test_a_broken_section_costs_only_itself(fault):
    class Broken(ob.Section):
        name = "broken"

        def blocks(self, report):
            return fault()

    registry = Registry([Broken], reports_only=True)
    text = render(results(draws("a", [75])), "markdown", registry=registry)
    assert "**75.0**" in text and "The section broken failed" in text


def test_a_broken_metric_costs_only_its_column(stored):
    class Broken(ob.Metric):
        name = "broken"

        def score(self, predictions):
            return 1 / 0

    with pytest.warns(UserWarning, match="the metric broken failed"):
        frame = to_frame(stored, Registry([Broken], reports_only=True))
    assert frame.accuracy[0] == 75 and frame.broken.isna().all()
