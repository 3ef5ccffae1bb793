"""Publish, rebuild and check `reports/`. Each folder's files are made from its pack alone."""

import difflib
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

from otdabench.errors import InputError
from otdabench.files import write_atomically
from otdabench.report.document import Table
from otdabench.report.formats import against_papers, figures, image
from otdabench.report.latex import to_latex
from otdabench.report.markdown import to_markdown
from otdabench.report.report import Report
from otdabench.results.archive import PACK_NAME
from otdabench.results.loading import load_results
from otdabench.results.local_paths import paths_in_options
from otdabench.results.packing import pack_results

ROOT = Path("reports")
MAX_BYTES = 10_000_000
GENERATED = ("leaderboard.md", "leaderboard.tex", "published.md", "figures/*.png")

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None)


@app.command()
def publish(name: str, paths: list[Path]) -> None:
    """Pack results as reports/NAME, and build its files."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"NAME must name a folder of {ROOT}, such as digits, not {name!r}")
    pack_results(paths, ROOT / name / PACK_NAME, confidence=False)
    rebuild([name])


@app.command()
def rebuild(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Write the tables and figures of these reports, or of all."""
    for folder in [ROOT / name for name in names] if names else _folders():
        report = _report(folder)
        files = _tables(report)
        for stem, figure in figures(report):
            files[_figure_name(stem)] = _with_palette(image(figure, "png", dpi=150))
        for old in [path for pattern in GENERATED for path in folder.glob(pattern)]:
            old.unlink()
        for name, content in files.items():
            write_atomically(folder / name, content)
        statuses = Counter(cell.status for cell in report.results.cells)
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
        print(f"{folder}: {counts}; {_size(folder) / 1000:,.0f} kB")


@app.command()
def check() -> None:
    """Exit with 1 unless every file is as `rebuild` leaves it. Figures need only be there."""
    faults = [fault for folder in _folders() for fault in _faults(folder)]
    faults += [
        f"{path} is stray" for path in ROOT.iterdir() if path.is_file() and path.name != "README.md"
    ]
    if _size(ROOT) > MAX_BYTES:
        faults.append(f"{ROOT} holds {_size(ROOT):,} bytes, over its limit of {MAX_BYTES:,}")
    if faults:
        sys.exit("\n".join([*faults, "`make reports` rebuilds the tables and figures."]))
    print(f"{ROOT} is as its packs give it: {_size(ROOT) / 1e6:.1f} MB")


def _faults(folder: Path) -> Iterator[str]:
    try:
        report = _report(folder)
    except InputError as error:
        yield str(error)
        return
    for path in paths_in_options(cell.entry for cell in report.results.cells):
        yield f"{folder} shows the local path {path}"
    tables = _tables(report)
    expected = {*tables, *(_figure_name(stem) for stem, _ in figures(report))}
    present = {path.relative_to(folder).as_posix() for path in _files(folder)}
    yield from (f"{folder / name} is missing" for name in sorted(expected - present))
    yield from (f"{folder / name} is stray" for name in sorted(present - expected - {PACK_NAME}))
    for name in sorted(present & tables.keys()):
        if (stored := (folder / name).read_bytes()) != tables[name]:
            old, new = (t.decode(errors="replace").splitlines() for t in (stored, tables[name]))
            changes = difflib.unified_diff(old, new, "stored", "rebuilt", n=0, lineterm="")
            yield "\n".join([f"{folder / name} differs", *list(changes)[:20]])


def _report(folder: Path) -> Report:
    return Report(load_results([folder / PACK_NAME]))


def _tables(report: Report) -> dict[str, bytes]:
    leaderboard, comparison = report.document, against_papers(report.results)
    if report.failures:
        raise InputError("; ".join(report.failures))
    texts = {
        "leaderboard.md": to_markdown(leaderboard),
        "leaderboard.tex": to_latex(leaderboard),
    }
    if any(isinstance(block, Table) for block in comparison.blocks):
        texts["published.md"] = to_markdown(comparison)
    return {name: text.encode() for name, text in texts.items()}


def _figure_name(stem: str) -> str:
    return f"figures/{stem}.png"


def _with_palette(png: bytes) -> bytes:
    """256 colours are enough, and take under half the bytes."""
    picture = Image.open(io.BytesIO(png)).convert("RGB").quantize(256)
    buffer = io.BytesIO()
    picture.save(buffer, "png", optimize=True)
    return buffer.getvalue()


def _folders() -> list[Path]:
    return sorted(path for path in ROOT.iterdir() if path.is_dir())


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in _files(folder))


if __name__ == "__main__":
    try:
        app()
    except InputError as error:
        sys.exit(f"error: {error}")
