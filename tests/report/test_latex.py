import subprocess

import pytest

from otdabench.report.document import Document, Notes
from otdabench.report.formats import against_papers, render
from tests.report.conftest import build, draws, hostile_results, program, results, write


def typeset(folder, fragments, packages="booktabs", options=""):
    """The text of the PDF, and the log."""
    for number, fragment in enumerate(fragments):
        (folder / f"part{number}.tex").write_text(fragment, encoding="utf-8")
    body = "".join(rf"\input{{part{number}}}" for number in range(len(fragments)))
    (folder / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{{packages}}}"
        rf"\begin{{document}}\listoftables {body}\clearpage\end{{document}}"
    )
    for _ in range(2):  # The second pass reads the captions back.
        ran = subprocess.run(
            [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper"],
            cwd=folder,
            capture_output=True,
            encoding="latin-1",
        )
        assert ran.returncode == 0, ran.stdout[-2000:]
    text = subprocess.check_output([program("pdftotext"), "-layout", folder / "paper.pdf", "-"])
    return " ".join(text.decode().split()), ran.stdout


def test_hostile_labels_are_typeset_as_text_with_booktabs_alone(tmp_path):
    comparison = write(against_papers(results(draws("fsgd + emd", [80, 82]))), "latex")
    text, _ = typeset(tmp_path, [render(hostile_results(), "latex"), comparison])
    for expected in (
        "& 50% | <i>",
        "=1+1",
        r"$x^2$ #1 {a} ~b \input{nothing}",
        "[x](y) *a*",
        "[U+041C][U+0435]",
        "[U+65B9][U+6CD5]",
        '"a" --b',
        "50.5 ± 0.7",
        "85.2",
    ):
        assert expected.replace(" ", "") in text.replace(" ", "")


def test_no_character_stops_pdflatex_or_vanishes(tmp_path):
    codes = [*range(0x500), *range(0x1E00, 0x2300), 0xFEFF, 0x1F642]
    lines = ["".join(map(chr, codes[start : start + 8])) for start in range(0, len(codes), 8)]
    typeset(tmp_path, [write(Document("all", [Notes("All", lines, lines)]), "latex")])
    assert "Missing character" not in (tmp_path / "paper.log").read_text(encoding="latin-1")


@pytest.mark.parametrize(("methods", "tasks"), [(16, 12), (120, 1)])
def test_wide_and_long_tables_stay_on_their_pages(tmp_path, methods, tasks):
    cells = [
        draws(f"method{m}x", [m / 2, m / 2 + 1], f"source{t} -> target{t}x")
        for m in range(methods)
        for t in range(tasks)
    ]
    fragment = write(build(results(*cells), ["accuracy"], short_names=False), "latex")
    text, log = typeset(tmp_path, [fragment], "booktabs,graphicx")
    assert "Overfull" not in log and "too large" not in log
    assert f"method{methods - 1}x" in text and f"target{tasks - 1}x" in text


@pytest.mark.parametrize("wide", [None, True])
def test_twelve_tasks_fit_a_two_column_page_with_every_control(tmp_path, wide):
    domains = [f"office-home/{name}" for name in ("art", "clipart", "product", "real-world")]
    cells = [
        draws(method, [score, score + 1], f"{source} -> {target}", shots=0, backbone="resnet50")
        for method, score in (("source-only", 50), ("fsgd + emd", 70))
        for source in domains
        for target in domains
        if source != target
    ]
    document = build(
        results(*cells),
        ["accuracy"],
        wide=wide,
        quote="DANN",
        underline_second=True,
        caption="100% of it",
        label="tab:main",
        rename={"fsgd + emd": {"latex": r"$\varepsilon$-OT \emph{(ours)}"}, "source-only": "$_$"},
    )
    fragment = write(document, "latex")
    assert r"\begin{table*}" in fragment and r"\underline{50.5}" in fragment
    assert fragment.count(r"\toprule") == (1 if wide else 2)
    text, log = typeset(
        tmp_path, [fragment, r"See \ref{tab:main}."], "booktabs,graphicx", "twocolumn"
    )
    assert "Overfull" not in log and "undefined" not in log
    for expected in ("100%ofit", "ε-OT(ours)", "DANN(TLlib2024)", "R→P", "See1."):
        assert expected in text.replace(" ", "")


def test_column_groups_are_typeset_over_their_columns(tmp_path):
    cells = [draws("a", [1, 2], shots=shots) for shots in (1, 3)]
    fragment = write(build(results(*cells), ["accuracy"], side_by_side="shots"), "latex")
    assert r"\cmidrule(lr){2-4}\cmidrule(lr){5-7}" in fragment
    assert "1 shot 3 shots" in typeset(tmp_path, [fragment])[0]


def test_column_groups_that_do_not_fit_side_by_side_are_never_split():
    cells = [draws("a", [1, 2], f"s{n} -> t{n}", shots=shots) for shots in (1, 3) for n in range(9)]
    fragment = write(build(results(*cells), ["accuracy"], side_by_side="shots"), "latex")
    assert fragment.count(r"\toprule") == fragment.count(r"\cmidrule(lr){2-13}") == 2
