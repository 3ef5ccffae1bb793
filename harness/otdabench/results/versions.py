"""Which stored scores can still be compared with the latest ones.

A record's `versions` name the protocol, each plugin (`solver emd`), each domain's rows
(`source data`) and the files that a plugin's options name (`backbone files`). A value is a declared
version, or a digest after `#`.
"""

import json
from collections.abc import Hashable, Iterable
from functools import lru_cache

from pydantic_core import to_json

from otdabench.results.records import Identity, Record, Spec

DIGEST = "#"


class CurrentVersions:
    """Of each thing, the version that was run last, or the highest where both are numbers."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._current: dict[Hashable, str] = {}
        for record in sorted(records, key=lambda record: record.provenance.finished):
            for name, version in record.versions.items():
                before = self._current.get(thing := subject(name, record.identity), "")
                if not (before.isdecimal() and version.isdecimal() and int(before) > int(version)):
                    self._current[thing] = version

    def outdates(self, record: Record) -> str | None:
        """Why a record's score is outdated, if it is."""
        causes = [
            describe_change(name, record.identity, version, current)
            for name, version in record.versions.items()
            if (current := self._current[subject(name, record.identity)]) != version
        ]
        return "; ".join(dict.fromkeys(causes)) or None


def subject(name: str, cell: Identity) -> Hashable:
    """What a version is of, in a form that is equal between cells."""
    match name.split(" "):
        case ["source" | "target" as side, "data"]:
            return getattr(cell, side), _canonical(getattr(cell, f"{side}_data"))
        case [kind, "files"] if spec := getattr(cell, kind, None):
            return name, _canonical(spec)
    return name


def describe_change(name: str, cell: Identity, before: str, after: str) -> str:
    match name.split(" "):
        case ["source" | "target" as side, "data"]:
            return f"the data of {getattr(cell, side)} changed"
        case [kind, "files"] if spec := getattr(cell, kind, None):
            return f"a file that {kind} {spec.use} reads changed"
    if before.startswith(DIGEST) or after.startswith(DIGEST):
        return f"the code of {name} changed"
    return f"{name} went from version {before} to {after}"


def _canonical(spec: Spec) -> str:
    return _sorted_json(to_json([spec.use, spec.options]))


@lru_cache(maxsize=4096)
def _sorted_json(text: bytes) -> str:
    return json.dumps(json.loads(text), sort_keys=True)
