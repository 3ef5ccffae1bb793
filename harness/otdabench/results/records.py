"""The format of stored results. It only gains fields, so these classes read format 1 too."""

from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from otdabench.hashing import digest

FORMAT = 2

PROTOCOL_VERSION = 1
"""Raise it when a change to the core changes the scores of the same plugins on the same rows."""

DEFAULT_GENERATOR = "source"
"""What a solver is paired with where a suite or a published row names no generator."""

Evaluation = Literal["transductive", "inductive", "labelled-only", "validation"]
LabelSpace = Literal["shared", "partial", "open"]
Status = Literal["ok", "unconverged", "skipped", "failed", "timeout"]

Defaults = dict[str, dict[str, JsonValue]]
"""By plugin, such as `solver emd`, the default that each option had when it was first seen."""


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Spec(Stored):
    """A plugin and all its options. Paths are as the suite spells them."""

    use: str
    options: dict[str, JsonValue] = {}


class Identity(Stored):
    """What a cell is. A method is either a generator with a solver, or a baseline."""

    source: str
    """The domain's name in the suite, which may be an alias for `source_data.use`.

    Several sources are named `a + b`. Their spec is `+`, with each one's spec under `sources`.
    """

    target: str
    source_data: Spec
    target_data: Spec
    backbone: Spec
    generator: Spec | None = None
    solver: Spec | None = None
    baseline: Spec | None = None
    shots: int
    seed: int
    evaluation: Evaluation
    device: str
    """`cpu`, `cuda` or `mps`."""

    source_seed: int = 0
    """Which training of the source model this is."""

    label_space: LabelSpace = "shared"

    @cached_property
    def key(self) -> str:
        """A digest of the identity, which joins two runs and names a new cell's files."""
        later = {"source_seed": 0, "label_space": "shared"}
        unused = {name for name, default in later.items() if getattr(self, name) == default}
        return digest(self.model_dump(exclude=unused))


class Stage(Stored):
    seconds: float
    """The median over the repeats."""

    spread: float | None = None
    """The interquartile range over the repeats, if there were several."""

    peak_bytes: int | None = None
    """The most memory held beyond that at the start, on the stage's device."""

    device: str


class Provenance(Stored):
    hardware: str
    threads: int
    versions: dict[str, str]
    finished: str
    """ISO 8601, in UTC."""


class Record(Stored):
    """What came of a cell. Only `ok` and `unconverged` cells have scores."""

    format: int = FORMAT
    identity: Identity
    fingerprint: dict[str, str]
    """A digest of all that it depends on, such as `code:solver:emd`. A change computes it again."""

    versions: dict[str, str] = {}
    """The version of what decides its score, such as `solver emd`. A change makes it outdated."""

    status: Status
    reason: str | None = None
    """Why it was skipped or failed."""

    accuracy: float | None = None
    """In percent, as are the next two."""

    balanced_accuracy: float | None = None
    class_accuracy: dict[str, float] = {}
    labelled_rows: int = 0
    """How many labelled target rows the method was handed."""

    scored_rows: int = 0
    row_names: str | None = None
    """Names the file that holds the scored rows' names and the classes' names."""

    seconds: float | None = None
    """What the method costs once the source model and its features exist."""

    solve_seconds: float | None = None
    """From features to moved rows, cost matrix included."""

    marginal_error: float | None = None
    iterations: int | None = None
    stages: dict[str, Stage] = {}
    """`train` and `features`, which are shared and outside `seconds`; then `generate`, `solve` and
    `classify`, or `fit` and `classify`."""

    repeats: int = 1
    metrics: dict[str, float] = {}
    """Always `source_accuracy`, `rows` and `dimensions`; for images, `image_size`; with a solver,
    `anchors`; for a fiction, `fiction_accuracy`, `mean_distance`, `max_distance`, `lemma_bound`,
    `monotone` and `monotone_in_classes` (0 or 1), and the generator's own; and for each selector,
    `criterion:NAME` and the labelled rows that it read, `criterion_labels:NAME`."""

    data_notes: list[str] = []
    """How the data differs from the official sets, each note led by the domain's name."""

    warnings: list[str] = []
    provenance: Provenance

    @property
    def source_model(self) -> str | None:
        """A digest of the source model's weights."""
        return next(
            (v for name, v in self.fingerprint.items() if name.startswith("weights:")), None
        )

    @property
    def has_score(self) -> bool:
        return self.accuracy is not None


class Reference(Stored):
    """The published row that a method answers to."""

    table: str
    """`PAPER/TABLE`, such as `source-fiction/1`."""

    row: str
    """`GENERATOR + SOLVER`, or `BASELINE`."""


class PublishedValue(Stored):
    """One line of a file of published numbers."""

    paper: str
    table: str
    source: str
    target: str
    backbone: str
    shots: int
    generator: str = ""
    solver: str = ""
    baseline: str = ""
    accuracy: float

    @property
    def reference(self) -> Reference:
        row = self.baseline or f"{self.generator} + {self.solver}"
        return Reference(table=f"{self.paper}/{self.table}", row=row)


class Entry(Stored):
    """A cell that a suite expects, and how to present it."""

    identity: Identity
    key: str = Field(default_factory=lambda fields: fields["identity"].key)
    """Stored, so that finding the cell's files never depends on how keys are made."""

    method: str
    """The method's label. Users may write any text here, as in `backbone` and domain names."""

    backbone: str
    group: str
    swept: list[str] = []
    """The options on which the method is one point of a grid, such as `generator.epsilon`."""

    reference: Reference | None = None
    selection: str | None = None
    """Shared by the grid points of which one is to be selected."""

    select_by: list[str] = []
    """`validation`, `oracle` or selectors' names. The first makes the choice; none means
    `validation`."""

    selects: bool = False
    """Whether this is a `validation` cell that is run only to make that selection."""

    added: bool = False
    """Whether the method was added from outside the suite's file."""


class SuiteRun(Stored):
    """The current cells of one suite, in the suite's order."""

    command: str
    origin: str = ""
    """A digest of where the suite's file is, which tells two suites of one name apart."""

    entries: list[Entry]
    published: list[PublishedValue] = []
    """The suite's own file of published numbers, if it names one."""

    metric: str = "accuracy"
    """What its leaderboards show, unless another is asked for."""

    tables: list[dict[str, JsonValue]] = []
    """The suite's `tables`, as it spells them."""


class Manifest(Stored):
    """Which cells a folder lists."""

    format: int = FORMAT
    suites: dict[str, SuiteRun] = {}
    defaults: Defaults = {}
    fingerprint: dict[str, str] = {}
    """Written by format 1 alone: the digests that its records had to match."""

    updated: str = ""
