"""What comparisons must know of the papers, and of plugins by name. It ships as data."""

from functools import cache
from importlib import resources

from pydantic import BaseModel, JsonValue

from otdabench.results.records import Evaluation


class Paper(BaseModel):
    title: str
    authors: list[str]
    evaluations: list[Evaluation]
    """Those that fit its description."""

    settings: dict[str, dict[str, list[JsonValue]]]
    """By published row's plugin and by option, the values that it or its released code used."""

    @property
    def citation(self) -> str:
        return f"{', '.join(self.authors)}. {self.title}."


class Roles(BaseModel):
    """The plugins that the papers' claims speak of."""

    classic_generator: str
    other_generators_without_fiction: list[str]
    no_adaptation: str
    controls: list[str]


class Source(BaseModel):
    """Who reported some rows of `field.csv`, and under what protocol."""

    about: str
    split: str = "none"
    evaluation: Evaluation = "transductive"
    checkpoint: str = ""
    """Which epoch is reported, where labels are known to choose it."""


class Classes(BaseModel):
    """The target's known classes: how many, and some or all of their names."""

    count: int
    among: list[str] = []


class Field(BaseModel):
    methods: dict[str, str]
    """What `field.csv` calls each baseline."""

    sources: dict[str, Source]
    classes: dict[str, dict[str, Classes]]
    """By benchmark and label space."""

    def citation(self, name: str) -> str:
        source = self.sources[name]
        epoch = f"; the epoch is {source.checkpoint}" if source.checkpoint else ""
        return f"{name}: {source.about}{epoch}."


class Literature(BaseModel):
    papers: dict[str, Paper]
    defining: dict[str, dict[str, list[JsonValue]]]
    """By plugin and option, the values that make it the published method. If none, any but 0."""

    field: Field
    stand_ins: dict[str, str]
    """Datasets that may be set beside a published one, though never as comparable."""

    roles: Roles
    rivals: dict[str, str]
    """Each wrapper of another library's solver, and the solver that is timed against it."""


@cache
def literature() -> Literature:
    shipped = resources.files("otdabench_suites") / "papers.json"
    return Literature.model_validate_json(shipped.read_bytes())
