"""Options that a plugin gained after a cell was stored. At its default, one changes nothing."""

from collections.abc import Iterable

from pydantic import JsonValue

from otdabench.results.records import Defaults, Identity, Spec

_KIND_OF_PART = {
    "source_data": "dataset",
    "target_data": "dataset",
    **{kind: kind for kind in ("backbone", "generator", "solver", "baseline")},
}


def first_seen(oldest_first: Iterable[Defaults]) -> Defaults:
    """Each option's first default. A later one is another setting than the cells before it had."""
    merged: Defaults = {}
    for defaults in oldest_first:
        for plugin, options in defaults.items():
            merged[plugin] = options | merged.get(plugin, {})
    return merged


def completed(identity: Identity, defaults: Defaults) -> Identity:
    """The identity with the options that it lacks; the same object if it lacks none."""
    changes = {}
    for part, kind in _KIND_OF_PART.items() if defaults else ():
        if spec := getattr(identity, part):
            options = _filled(spec.options, defaults.get(f"{kind} {spec.use}", {}), defaults)
            if options != spec.options:
                changes[part] = Spec(use=spec.use, options=options)
    return (
        Identity(**{name: getattr(identity, name) for name in Identity.model_fields} | changes)
        if changes
        else identity
    )


def _filled(
    options: dict[str, JsonValue], own: dict[str, JsonValue], defaults: Defaults
) -> dict[str, JsonValue]:
    return {
        name: _with_inner(value, defaults) if isinstance(value, dict | list) else value
        for name, value in (own | options).items()
    }


def _with_inner(value: JsonValue, defaults: Defaults) -> JsonValue:
    """Complete the plugins within an option. Their kind is not stored, so their options tell it."""
    match value:
        case list():
            return [_with_inner(item, defaults) for item in value]
        case {"use": str(name), "options": dict(options)}:
            namesakes = (
                own for plugin, own in defaults.items() if plugin.partition(" ")[2] == name
            )
            own = max(namesakes, key=lambda own: len(own.keys() & options.keys()), default={})
            return {"use": name, "options": _filled(options, own, defaults)}
    return value
