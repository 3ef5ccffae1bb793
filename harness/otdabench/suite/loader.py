"""Reading a suite file, with those that it extends, and checking all of it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, cast, get_args

from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt, TypeAdapter

from otdabench.api.backbone import Backbone
from otdabench.api.dataset import Dataset
from otdabench.errors import InputError
from otdabench.registry import SUITE, Registry
from otdabench.report.tables import table_spec
from otdabench.results.published import read_published
from otdabench.results.records import Evaluation, LabelSpace, PublishedValue
from otdabench.suite.cells import DEVICE, DEVICE_NAMES, Normalisation, Suite, Task, Timing
from otdabench.suite.choice import Choice
from otdabench.suite.document import MAX_DEPTH, Node, document_of, read_document
from otdabench.suite.grids import check_count, read_choices
from otdabench.suite.methods import MethodReader, read_backbones

SUITE_KEYS = {
    "name": "Names the output folder and the leaderboard. Default: the file's name.",
    "description": "One line for `otdabench list`.",
    "extends": "A suite, by path or registered name, whose keys this one starts from.",
    "datasets": "Datasets with options, under the names that `tasks` use.",
    "tasks": "`source -> target` pairs. Several sources read `a + b -> c`.",
    "label_space": "shared, partial or open. Default: shared.",
    "backbones": "Backbones for the source model.",
    "normalise": "l2, standardise, or a list of these, for each domain's features.",
    "shots": "Labelled target rows a class. Default: 10.",
    "seeds": "A count N, for seeds 0 to N − 1, or a list of seeds. Default: 10.",
    "source_seeds": "How many times the source model is trained. Default: 1.",
    "evaluation": "Which rows are adapted to and scored. Default: transductive.",
    "methods": "Baselines, and generators with solvers.",
    "extra_methods": "Methods that follow those of the extended suite.",
    "devices": "auto, cpu, cuda, cuda:N or mps. Default: auto.",
    "warmup": "Untimed runs of each cell. Default: 0.",
    "repeats": "Timed runs of each cell. Default: 1.",
    "published": "A CSV file of published numbers, beside those that are installed.",
    "metric": "What leaderboards show. Default: h_score under `label_space: open`, else accuracy.",
    "tables": "Tables for a paper, which `otdabench report` builds.",
}
NORMALISATIONS = ("l2", "standardise")
_ARROW = re.compile(r"\s*(?:[-–—=]+>|[→⟶➔⇒])\s*")
_COUNT = TypeAdapter(NonNegativeInt)
_SEED: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=0, lt=2**32)])


def load_suite(suite: str | Path | Mapping[str, Any], registry: Registry) -> Suite:
    """From a registered name, a path, or a dict with the keys of a file."""
    if isinstance(suite, Mapping):
        root = document_of(suite, "suite")
    else:
        root = read_document(_locate(str(suite), Path(), registry))
    path, keys = root.file, _read_keys(root, registry, ())
    for required in ("tasks", "backbones", "methods"):
        if required not in keys:
            raise InputError(f"{path}:1: the suite has no `{required}`")

    def setting(key: str, default: str) -> Node:
        return keys.get(key, Node(default, path, 1))

    backbones = read_backbones(keys["backbones"], registry)
    published = _read_published(keys["published"]) if "published" in keys else []
    evaluations = setting("evaluation", "transductive").items("evaluation")
    label_space = setting("label_space", "shared").choice("label_space", get_args(LabelSpace))
    is_own_file = not isinstance(suite, Mapping) and path == Path(suite).expanduser()
    methods = MethodReader(registry, backbones, published).read(keys["methods"].items("methods"))
    in_use = {each.signature: each for m in methods for each in (*backbones, *m.backbones)}
    checked = Suite(
        name=setting("name", path.stem).text("name"),
        file=path.resolve() if is_own_file else None,
        description=keys["description"].text("description") if "description" in keys else "",
        tasks=_read_tasks(keys["tasks"], _read_datasets(keys.get("datasets"), registry), registry),
        backbones=backbones,
        methods=methods,
        shots=[node.parse("shots", _COUNT) for node in setting("shots", "10").items("shots")],
        seeds=_read_seeds(setting("seeds", "10")),
        source_seeds=setting("source_seeds", "1").parse("source_seeds", TypeAdapter(PositiveInt)),
        label_space=cast(LabelSpace, label_space),
        evaluations=[
            cast(Evaluation, node.choice("evaluation", get_args(Evaluation)))
            for node in evaluations
        ],
        devices=[_read_device(node) for node in setting("devices", "auto").items("devices")],
        timing=Timing(
            warmup=setting("warmup", "0").parse("warmup", _COUNT),
            repeats=setting("repeats", "1").parse("repeats", TypeAdapter(PositiveInt)),
        ),
        normalisations={
            signature: read_normalisation(keys["normalise"], each.plugin, registry)
            for signature, each in in_use.items()
            if setting("normalise", "").value is not None
        },
        published=published,
        metric=_read_metric(
            setting("metric", "h_score" if label_space == "open" else "accuracy"), registry
        ),
        tables=[_read_table(node) for node in keys["tables"].items("tables")]
        if "tables" in keys
        else [],
    )
    check_count(keys["methods"], checked.size)
    for task in checked.tasks:
        _check_split(checked, task)
    return checked


def read_normalisation(node: Node, backbone: Backbone, registry: Registry) -> Normalisation:
    """The head is that of `identity`, with the backbone's own options if it is that one."""
    steps = tuple(each.choice("normalise", NORMALISATIONS) for each in node.items("normalise"))
    head = read_choices(Node("identity", node.file, node.line), Backbone, registry)[0]
    if backbone.name == head.plugin.name:
        head = replace(head, plugin=backbone.model_copy(update={"image_size": None}))
    return Normalisation(steps, head)


def split_task(text: str) -> list[str]:
    return _ARROW.split(text.strip())


def _locate(name: str, folder: Path, registry: Registry) -> Path:
    path = folder / Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    if not registry.has(SUITE, name) and (path.suffix or len(Path(name).parts) > 1):
        raise InputError(f"there is no suite file {path}")
    return registry.suite(name)


def _read_keys(root: Node, registry: Registry, extended_by: tuple[Path, ...]) -> dict[str, Node]:
    """A key replaces the extended suite's, except that `datasets` are merged by name."""
    path, keys = root.file, root.mapping("suite", SUITE_KEYS)
    if extends := keys.pop("extends", None):
        chain = (*extended_by, path.resolve())
        name = extends.text("extends")
        try:
            parent = _locate(name, path.parent, registry)
        except InputError as error:
            raise extends.error(str(error)) from None
        if parent.resolve() in chain or len(chain) > MAX_DEPTH:
            raise extends.error(f"`extends` goes in a circle, or past {MAX_DEPTH} suites")
        inherited = _read_keys(read_document(parent), registry, chain)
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
        # A dataset's own name may hold a plus sign.
        is_one = names[0].casefold() in own or registry.has("dataset", names[0])
        parts = [names[0]] if is_one else [part.strip() for part in names[0].split("+")]
        if not all(parts):
            raise item.error(f"several sources read `a + b -> c`, not {item.content!r}")
        sources, target = tuple(dataset(part, item) for part in parts), dataset(names[1], item)
        labels = [each.label for each in (*sources, target)]
        if len(sources) > 1 and len(set(labels)) < len(labels):
            raise item.error(f"{item.content!r} names a domain twice")
        tasks.append(Task(sources, target, f"{item.file}:{item.line}"))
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


def _read_metric(node: Node, registry: Registry) -> str:
    if (name := node.text("metric")) == "accuracy":  # Every record holds it.
        return name
    try:
        return registry.plugin("metric", name).name
    except InputError as error:
        raise node.error(str(error)) from None


def _read_table(node: Node) -> dict[str, JsonValue]:
    node.mapping("a table")
    table: dict[str, JsonValue] = node.value
    table_spec(table, f"{node.file}:{node.line}")
    return table


def _check_split(suite: Suite, task: Task) -> None:
    """Refuse evaluations that need rows which the target's `split` does not set aside."""
    split = task.target.plugin.split
    if split != "own" and "inductive" in suite.evaluations:
        raise task.error(f"`split: {split}` leaves no other rows for `inductive` to adapt to")
    if split == "none" and "validation" in suite.evaluations:
        raise task.error("`split: none` tests every row, so none is left for `validation`")
    if split == "none" and any(method.is_validated for method in suite.methods):
        raise task.error(
            "`split: none` tests every row, so nothing can be selected on validation rows: give "
            "`select` a selector, such as information-maximisation, or `oracle`"
        )
