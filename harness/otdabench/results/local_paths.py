"""Keeps the folders of the machine that ran a suite out of what is published."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath, PureWindowsPath

from pydantic import JsonValue

from otdabench.results.records import Entry, Manifest, Record

_ROOT = r"(?:~?/|[A-Za-z]:[/\\]+)"
# Outside quotes, a space is within a name only before a capital, and not after a file's suffix.
_SPACED = r"""[^\s/\\'".]+(?: [A-Z][^\s/\\'"]*)+"""
# The folders of an absolute path.
_FOLDERS = re.compile(
    rf"""(?<=['"])(?<![\w.]['"]){_ROOT}[^'"\n]*[/\\](?=[^'"\n/\\]+/?['"])"""
    rf"""|(?<![^\s'"(\[=,`])(?:file://)?{_ROOT}(?:(?:{_SPACED}|[^\s/\\'"]+)[/\\]+)+(?=[^\s/\\'"])"""
)


def shortened(text: str) -> str:
    """Text with each absolute path cut down to its last name."""
    short = _FOLDERS.sub("", text)
    return text if short == text else shortened(short)


def public_manifest(manifest: Manifest) -> Manifest:
    suites = {
        name: suite.model_copy(update={"command": shortened(suite.command)})
        for name, suite in manifest.suites.items()
    }
    return manifest.model_copy(update={"suites": suites})


def public_record(record: Record) -> Record:
    if not (record.reason or record.warnings or record.data_notes):
        return record
    return record.model_copy(
        update={
            "reason": record.reason and shortened(record.reason),
            "warnings": list(map(shortened, record.warnings)),
            "data_notes": list(map(shortened, record.data_notes)),
        }
    )


def paths_in_options(entries: Iterable[Entry]) -> list[str]:
    """Absolute paths that a suite spells out. They are part of an identity, so they must stay."""
    texts = {text for entry in entries for text in _texts(entry.identity.model_dump())}
    return sorted(
        text
        for text in texts
        if PurePosixPath(text).is_absolute() or PureWindowsPath(text).is_absolute()
    )


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
