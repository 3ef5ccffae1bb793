"""`.ci/reports.py`, which keeps `reports/`."""

import importlib.util
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from otdabench.errors import InputError
from otdabench.results.packing import pack_results
from tests.report.conftest import cell, draws, save

spec = importlib.util.spec_from_file_location(
    "reports", Path(__file__).parents[2] / ".ci/reports.py"
)
reports = importlib.util.module_from_spec(spec)
spec.loader.exec_module(reports)

DEMO = Path("reports/demo")
FIGURE = DEMO / "figures/time-resnet18-10-shots-transductive-cpu.png"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("built")):
        save(Path("run"), draws("fsgd + emd", [80, 82]))
        reports.publish("demo", [Path("run")])
        Path("reports/README.md").touch()
    return folder / "reports"


@pytest.fixture(autouse=True)
def _in_a_copy(built, tmp_path, monkeypatch):
    shutil.copytree(built, tmp_path / "reports")
    monkeypatch.chdir(tmp_path)


def repack(*cells):
    save(Path("other"), *cells)
    pack_results([Path("other")], DEMO / "results.tar.xz")


def names():
    return {path.relative_to(DEMO).as_posix() for path in DEMO.rglob("*.*")}


def test_a_published_folder_passes_on_any_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    reports.check()
    assert "81.0 ± 1.4" in (DEMO / "leaderboard.md").read_text("utf-8")
    assert {"leaderboard.tex", "published.md", "figures/published-source-fiction-5.png"} < names()


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda: (DEMO / "leaderboard.tex").write_text("%"), "leaderboard.tex differs"),
        (lambda: repack(draws("fsgd + emd", [80, 83])), r"(?s)leaderboard.md differs.*81\.5"),
        (lambda: (DEMO / "published.md").unlink(), "published.md is missing"),
        (FIGURE.unlink, "cpu.png is missing"),
        ((DEMO / "results.tar.xz").unlink, "there is no folder or pack"),
        ((DEMO / "manifest.json").touch, "manifest.json is stray"),
        (Path("reports/notes.md").touch, "notes.md is stray"),
        (lambda: FIGURE.write_bytes(bytes(10_000_000)), "over its limit"),
        (lambda: repack([cell(source_data=("arrays", {"path": "/srv/a"}))]), "local path /srv/a"),
    ],
)
def test_the_check_fails(spoil, fault):
    spoil()
    with pytest.raises(SystemExit, match=fault):
        reports.check()


def test_a_rebuild_removes_what_the_pack_no_longer_gives():
    repack(draws("mine", [1, 2], seconds=None))
    reports.rebuild()
    assert names() == {"results.tar.xz", "leaderboard.md", "leaderboard.tex"}
    reports.check()


@pytest.mark.parametrize("name", ["", "..", "a/b"])
def test_a_report_is_one_folder(name):
    with pytest.raises(InputError, match="NAME must"):
        reports.publish(name, [DEMO])
