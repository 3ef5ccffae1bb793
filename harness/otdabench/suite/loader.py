"""Reading a suite file, with those that it extends, and checking all of it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast, get_args

from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter

from otdabench.api.dataset import Dataset
from otdabench.errors import InputError
from otdabench.registry import SUITE, Registry
from otdabench.results.published import read_published
from otdabench.results.records import Evaluation, PublishedValue
from otdabench.suite.cells import DEVICE, DEVICE_NAMES, Suite, Task, Timing
from otdabench.suite.choice import Choice
from otdabench.suite.document import MAX_DEPTH, Node, read_document
from otdabench.suite.grids import check_count, read_choices
from otdabench.suite.methods import MethodReader, read_backbones

SUITE_KEYS = {
    "name": "Names the output folder and the leaderboard. Default: the file's name.",
    "description": "One line for `otdabench list`.",
    "extends": "A suite, by path or registered name, whose keys this one starts from.",
    "datasets": "Datasets with options, under the names that `tasks` use.",
    "tasks": "`source -> target` pairs.",
    "backbones": "Backbones for the source model.",
    "shots": "Labelled target rows a class. Default: 10.",
    "seeds": "A count N, for seeds 0 to N − 1, or a list of seeds. Default: 10.",
    "evaluation": "Which rows are adapted to and scored. Default: transductive.",
    "methods": "Baselines, and generators with solvers.",
    "extra_methods": "Methods that follow those of the extended suite.",
    "devices": "auto, cpu, cuda, cuda:N or mps. Default: auto.",
    "warmup": "Untimed runs of each cell. Default: 0.",
    "repeats": "Timed runs of each cell. Default: 1.",
    "published": "A CSV file of published numbers, beside those that are installed.",
}
_ARROW = re.compile(r"\s*(?:[-–—=]+>|[→⟶➔⇒])\s*")
_COUNT = TypeAdapter(NonNegativeInt)
_SEED: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=0, lt=2**32)])


def load_suite(name_or_path: str | Path, registry: Registry) -> Suite:
    path = _locate(str(name_or_path), Path(), registry)
    keys = _read_keys(path, registry, ())
    for required in ("tasks", "backbones", "methods"):
        if required not in keys:
            raise InputError(f"{path}:1: the suite has no `{required}`")

    def setting(key: str, default: str) -> Node:
        return keys.get(key, Node(default, path, 1))

    backbones = read_backbones(keys["backbones"], registry)
    published = _read_published(keys["published"]) if "published" in keys else []
    evaluations = setting("evaluation", "transductive").items("evaluation")
    suite = Suite(
        name=setting("name", path.stem).text("name"),
        description=keys["description"].text("description") if "description" in keys else "",
        tasks=_read_tasks(keys["tasks"], _read_datasets(keys.get("datasets"), registry), registry),
        backbones=backbones,
        methods=MethodReader(registry, backbones, published).read(keys["methods"].items("methods")),
        shots=[node.parse("shots", _COUNT) for node in setting("shots", "10").items("shots")],
        seeds=_read_seeds(setting("seeds", "10")),
        evaluations=[
            cast(Evaluation, node.choice("evaluation", get_args(Evaluation)))
            for node in evaluations
        ],
        devices=[_read_device(node) for node in setting("devices", "auto").items("devices")],
        timing=Timing(
            warmup=setting("warmup", "0").parse("warmup", _COUNT),
            repeats=setting("repeats", "1").parse("repeats", TypeAdapter(PositiveInt)),
        ),
        published=published,
    )
    check_count(keys["methods"], suite.size)
    _check_unsplit_targets(suite, keys["tasks"])
    return suite


def split_task(text: str) -> list[str]:
    return _ARROW.split(text.strip())


def _locate(name: str, folder: Path, registry: Registry) -> Path:
    path = folder / Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    if not registry.has(SUITE, name) and (path.suffix or len(Path(name).parts) > 1):
        raise InputError(f"there is no suite file {path}")
    return registry.suite(name)


def _read_keys(path: Path, registry: Registry, extended_by: tuple[Path, ...]) -> dict[str, Node]:
    """A key replaces the extended suite's, except that `datasets` are merged by name."""
    keys = read_document(path).mapping("suite", SUITE_KEYS)
    if extends := keys.pop("extends", None):
        chain = (*extended_by, path.resolve())
        name = extends.text("extends")
        try:
            parent = _locate(name, path.parent, registry)
        except InputError as error:
            raise extends.error(str(error)) from None
        if parent.resolve() in chain or len(chain) > MAX_DEPTH:
            raise extends.error(f"`extends` goes in a circle, or past {MAX_DEPTH} suites")
        inherited = _read_keys(parent, registry, chain)
        inherited.pop("name", None)
        inherited.pop("description", None)
        if (own := keys.get("datasets")) and "datasets" in inherited:
            merged = inherited["datasets"].mapping("datasets") | own.mapping("datasets")
            keys["datasets"] = Node(merged, own.file, own.line)
        keys = inherited | keys
    if extra := keys.pop("extra_methods", None):
        before = keys["methods"].items("methods") if "methods" in keys else []
        keys["methods"] = Node([*before, *extra.items("extra_methods")], extra.file, extra.line)
    return keys


def _read_datasets(node: Node | None, registry: Registry) -> dict[str, Choice[Dataset]]:
    datasets: dict[str, Choice[Dataset]] = {}
    for name, definition in node.mapping("datasets").items() if node else ():
        if (
            isinstance(text := definition.content, str)
            and (definition.file.parent / text).is_file()
        ):
            raise definition.error(f"say which dataset reads this: `{{use: NAME, path: {text}}}`")
        first, *others = read_choices(definition, Dataset, registry)
        if others:
            raise definition.error(f"dataset {name!r} is a grid; name each of its points instead")
        if name.casefold() in datasets:
            raise definition.error(f"{name!r} differs from another dataset only in letter case")
        datasets[name.casefold()] = replace(first, label=name)
    return datasets


def _read_tasks(node: Node, own: dict[str, Choice[Dataset]], registry: Registry) -> list[Task]:
    def dataset(name: str, item: Node) -> Choice[Dataset]:
        if name.casefold() in own:
            return own[name.casefold()]
        if not registry.has("dataset", name):
            valid = [each.name for each in registry.all("dataset")]
            valid += [each.label for each in own.values()]
            raise item.error(registry.refusal("dataset", name, valid))
        plugin = read_choices(Node(name, item.file, item.line), Dataset, registry)[0].plugin
        return Choice(plugin, plugin.name)

    tasks = []
    for item in node.items("tasks"):
        names = split_task(item.text("a task"))
        if len(names) != 2 or not all(names):
            raise item.error(f"a task reads `source -> target`, not {item.content!r}")
        tasks.append(Task(dataset(names[0], item), dataset(names[1], item)))
    return tasks


def _read_seeds(node: Node) -> list[int]:
    if isinstance(node.content, list):
        return [item.parse("a seed", _SEED) for item in node.items("seeds")]
    count = node.parse("seeds", TypeAdapter(PositiveInt))
    check_count(node, count)
    return list(range(count))


def _read_device(node: Node) -> str:
    if DEVICE.fullmatch(name := node.text("a device").lower()):
        return name
    return node.choice("device", DEVICE_NAMES)


def _read_published(node: Node) -> list[PublishedValue]:
    path = node.file.parent / Path(node.text("published")).expanduser()
    if not path.is_file():
        raise node.error(f"there is no file of published numbers at {path}")
    return read_published(path)


def _check_unsplit_targets(suite: Suite, tasks: Node) -> None:
    selects = any(method.selection for method in suite.methods)
    if any(suite.shots) or set(suite.evaluations) != {"transductive"} or selects:
        for task, node in zip(suite.tasks, tasks.items("tasks"), strict=True):
            if task.target.plugin.split == "none":
                raise node.error(
                    f"{task.target.label!r} has `split: none`, so every row is tested: it needs "
                    "`shots: 0` and `evaluation: transductive`, and nothing can be selected on it"
                )
