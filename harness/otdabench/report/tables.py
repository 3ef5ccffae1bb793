"""What a user may ask of a leaderboard: an item of a suite's `tables`, or options of `report`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from otdabench.errors import InputError, unknown

T = TypeVar("T")
Several = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]


class _Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), cls.model_fields))
        return given


class RawLatex(_Strict):
    """A text that LaTeX is given unescaped."""

    latex: str
    text: str = ""
    """What the other formats show. By default, the text that this one replaces."""


class TableSpec(_Strict):
    """A leaderboard for a paper. Names match in any letter case, and `*` stands for any text."""

    name: str = Field("", pattern=r"^(\w[\w.-]*)?$")
    """For `report --table NAME`, and the file `tables/NAME.tex`. By default, its position."""

    metric: str | None = None
    """By default, the suite's."""

    methods: Several[str] = []
    """The methods to keep, in this order."""

    tasks: Several[str] = []
    """The tasks to keep, in this order."""

    drop: Several[str] = []
    """Methods and tasks to leave out."""

    shots: Several[int] = []
    """The numbers of shots to keep, in this order."""

    backbones: Several[str] = []
    """The backbones to keep, in this order."""

    evaluation: Several[str] = []
    """The evaluations to keep."""

    side_by_side: Literal["shots", "backbones"] | None = None
    """Set the tables that differ only in this as column groups of one table."""

    selected_only: bool = False
    """Leave out the grid points that `select` rejected."""

    quote: Several[str] = []
    """Published results to add as rows, as `DANN` or `DANN (TLlib 2024)`."""

    cite: dict[str, Annotated[str, Field(pattern=r"^[\w:./+,-]+$")]] = {}
    """The BibTeX key of each quoted source, such as `TLlib 2024`."""

    rename: dict[str, str | RawLatex] = {}
    """New names for methods, tasks, groups and columns. A group renamed to "" has no heading."""

    short_names: bool = True
    """Name tasks by their domains' initials, as in A→W, where those are unambiguous."""

    hide: Several[Literal["labels", "draws", "average", "rank", "deviation", "groups"]] = []
    """Parts to leave out."""

    decimals: int | None = Field(None, ge=0, le=6)
    """By default, the metric's: 1 for the built-in ones."""

    underline_second: bool = False
    """Underline the best score of each column that is not bold."""

    caption: str | RawLatex | None = None
    label: str | None = Field(None, pattern=r"^[A-Za-z0-9:._/+-]+$")
    """For LaTeX's `\\ref`."""

    wide: bool | None = None
    """Span both columns of a two-column page, as `table*`. By default, if it needs to."""


def table_spec(given: Mapping[str, Any], where: str = "the table") -> TableSpec:
    try:
        return TableSpec.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[-1]
        message = fault["msg"].removeprefix("Value error, ")
        raise InputError(": ".join([where, *map(str, fault["loc"][:1]), message])) from error


def is_match(pattern: str, *names: str) -> bool:
    """Whether any of the names fits. Only `*` is special, since labels hold brackets."""

    def plain(text: str) -> str:
        return "".join(text.casefold().replace("->", "→").split())

    expression = ".*".join(map(re.escape, plain(pattern).split("*")))
    return any(re.fullmatch(expression, plain(name)) for name in names)
