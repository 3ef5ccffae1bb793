"""The manual's links lead somewhere, and its measured tables are those of `reports/`."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("reports/README.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    """A page without its code blocks, and with each reference link written inline."""
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = dict(re.findall(r"^\[(.*)\]: (.*)", text, re.MULTILINE))
    return re.sub(r"\]\[([\w-]+)\]", lambda found: f"]({targets[found[1]]})", text)


def links(text):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def tables(text):
    """Each table's heading cells and rows of cells."""
    for block in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        heading, _, *rows = (
            [cell.strip() for cell in line.strip("|").split("|")] for line in block.splitlines()
        )
        yield heading, rows


def short_task(column, section):
    """A task as a leaderboard's heading has it, by the legend under its table."""
    letters = {name: short for short, name in re.findall(r"\b([A-Z]+): ([\w-]+)[,.]", section)}
    return "→".join(letters[name] for name in column.split(",")[0].split(" → "))


def reported(link, page, column, method):
    """The mean that the linked section of a leaderboard gives a method, in a task or on average.

    A method that ends in `(` stands for the best of that plugin's rows.
    """
    path, anchor = link
    for section in re.split(r"^#+ ", (page.parent / path).read_text("utf-8"), flags=re.MULTILINE):
        title = re.sub(r"[^\w -]", "", section.partition("\n")[0].lower()).replace(" ", "-")
        if title == anchor:
            heading, rows = next(tables(section))
            task = column.split(",")[0] if "→" in column else "Average"
            at = heading.index(task if task in heading else short_task(column, section))
            named = [(row[0].replace("\\", ""), row[at]) for row in rows]
            found = [mean for name, mean in named if method in (name, name.partition("(")[0] + "(")]
            return max((re.search(r"[\d.]+", mean)[0] for mean in found), key=float)
    raise LookupError(link)


def quoted_figures(page):
    """A column whose heading links to a leaderboard quotes it, for each row's last method.

    A plugin that a table names only without options is quoted at its best.
    """
    for heading, rows in tables(prose(page)):
        names = " ".join(row[0] for row in rows)
        for at, title in enumerate(heading):
            if found := re.fullmatch(r"\[(.*)\]\((.*leaderboard\.md)#(.*)\)", title):
                for row in rows:
                    if (methods := re.findall(r"`(.*?)`", row[0])) and row[at]:
                        is_plain = "(" not in methods[-1] and f"`{methods[-1]}(" not in names
                        method = methods[-1] + "(" * is_plain
                        yield row[at].strip("*"), (found[2], found[3]), found[1], method


@each_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in links(prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_quoted_figures_are_those_of_the_reports():
    quoted = [(page, *figure) for page in PAGES for figure in quoted_figures(page)]
    assert len(quoted) > 100
    for page, figure, link, column, method in quoted:
        assert figure == reported(link, page, column, method), (page.name, column, method)


def test_every_standard_suite_is_in_the_manual():
    manual = (ROOT / "docs/standard-suites.md").read_text(encoding="utf-8")
    for path in (ROOT / "suites").glob("*.yaml"):
        assert f"`{path.stem}`" in manual
