"""`otdabench plugin new`."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from otdabench.errors import InputError, unknown

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_KIND_HELP = "dataset, backbone, generator, solver, baseline or metric."


def new(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=_KIND_HELP)],
    name: Annotated[str, typer.Argument(metavar="NAME", help="How suites will call it.")],
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Write it here, not to ./otdabench-NAME."),
    ] = None,
) -> None:
    """Write an installable package with a working example, and its test."""
    from otdabench.registry import KINDS, SUITE, Registry

    if (kind := kind.lower()) not in (*KINDS, "metric"):
        raise InputError(unknown("kind", kind, (*KINDS, "metric")))
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot be a name: use letters, digits and hyphens, as in my-ot")
    words = re.split("[-_]", name.lower())
    package, suite = "_".join(["otdabench", *words]), f"{name}-demo"
    registry = Registry()
    if registry.has(kind, name) or registry.has(SUITE, suite) or find_spec(package):
        raise InputError(f"the name {name!r} is taken by something installed: choose another")
    folder = folder or Path(package.replace("_", "-"))
    texts = _rendered(kind, name, package, suite, words)
    if existing := [folder / file for file in texts if (folder / file).exists()]:
        raise InputError(f"{existing[0]} exists already: name another folder with --dir")
    for file, text in texts.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text, encoding="utf-8")
    print(
        f"Edit {folder / package / kind}.py. To try it:",
        f"  pip install -e {shlex.quote(str(folder.absolute()))}",
        *(f"  {command}" for command in _commands(kind, name, suite)),
        sep="\n",
    )


def _commands(kind: str, name: str, suite: str) -> list[str]:
    if kind == "metric":
        return [f"otdabench report results/quickstart --metric {name}"]
    return [f"otdabench plugin check {name}", f"otdabench run {suite}"]


def _rendered(kind: str, name: str, package: str, suite: str, words: list[str]) -> dict[str, str]:
    """The text of each of the package's files."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    values = {
        "kind": kind,
        "name": name,
        "package": package,
        "distribution": package.replace("_", "-"),
        "suite": suite,
        "commands": _commands(kind, name, suite),
        "class_name": "".join(map(str.title, words if words[-1] == kind else [*words, kind])),
    }
    sources = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{package}/__init__.py": "hooks.py",
        f"{package}/{kind}.py": f"{kind}.py",
        f"tests/test_{kind}.py": "test_metric.py" if kind == "metric" else "test.py",
    }
    if kind != "metric":
        sources[f"{package}/{suite}.yaml"] = "suite.yaml"
    return {
        file: templates.get_template(f"{source}.jinja").render(values)
        for file, source in sources.items()
    }
