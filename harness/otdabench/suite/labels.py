"""How leaderboards name a plugin with its options."""

from collections.abc import Collection

from otdabench.api.plugin import Plugin
from otdabench.suite.choice import spec_of


def own_label(plugin: Plugin, swept: Collection[str] = ()) -> str:
    """Its name, with the options that are changed, swept or always shown."""
    fields = type(plugin).model_fields
    changed = [
        option
        for option, value in plugin
        if value != fields[option].get_default(call_default_factory=True)
    ]
    return describe(plugin, {*changed, *swept, *plugin.always_shown})


def describe(plugin: Plugin, options: Collection[str], name: str | None = None) -> str:
    """`name(option=value, ...)`, with the options in the plugin's own order."""
    values = spec_of(plugin).options
    shown = [
        f"{option}={in_words(value if _has_plugin(value) else values[option])}"
        for option, value in plugin
        if option in options
    ]
    return (name or plugin.name) + (f"({', '.join(shown)})" if shown else "")


def _has_plugin(value: object) -> bool:
    return isinstance(value, Plugin) or (
        isinstance(value, list | tuple) and any(map(_has_plugin, value))
    )


def in_words(value: object) -> str:
    if isinstance(value, Plugin):
        return own_label(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(in_words, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)
