"""Numbers, lists, options and labels as people read them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import JsonValue

from otdabench.results.records import Identity

Key = TypeVar("Key")
Options = Mapping[str, JsonValue]

_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 3) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    if len(distinct) <= most + 1:
        return ", ".join(distinct)
    return f"{', '.join(distinct[:most])} and {len(distinct) - most} more"


def task_name(cell: Identity) -> str:
    return f"{cell.source} → {cell.target}"


def significant(value: float) -> str:
    """Three digits, with an exponent only for the very small."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"


def signed(points: float, decimals: int = 1) -> str:
    return f"{points:+z.{decimals}f}".replace("-", "−")


def option_text(value: JsonValue) -> str:
    if value is None:
        return "default"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def differing(options: Iterable[Options]) -> list[str]:
    """The names on which some of the mappings disagree."""
    first, *others = options
    names = dict.fromkeys(name for each in (first, *others) for name in each)
    return [name for name in names if any(other.get(name) != first.get(name) for other in others)]


def unique_labels(named: Mapping[Key, tuple[str, Options]]) -> dict[Key, str]:
    """Give each thing its label, followed by its own options where others have that label too."""
    namesakes = defaultdict(list)
    for label, options in named.values():
        namesakes[label].append(options)
    telling = {label: differing(options) for label, options in namesakes.items()}
    labels = {}
    for key, (label, options) in named.items():
        details = ", ".join(
            f"{name}={option_text(options[name])}" for name in telling[label] if name in options
        )
        labels[key] = f"{label} ({details})" if details else label
    return labels


def one_line(text: str) -> str:
    """Text without line breaks, terminal escapes or changes of direction."""
    return _UNPRINTABLE.sub(" ", text).strip()


def code_point(character: str) -> str:
    """What stands for a character that a font lacks."""
    return f"[U+{ord(character):04X}]"


def slug(text: str) -> str:
    """Text cut down to what is safe in a file's name or a LaTeX label."""
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:100]
