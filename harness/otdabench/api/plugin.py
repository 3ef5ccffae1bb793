"""What all kinds of plugin have in common."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class Plugin(BaseModel):
    """A named, immutable set of options.

    Options are typed fields with defaults, each described by the string below it. They alone drive
    validation, help and cache keys. A `Path` option is read relative to the suite, and an option
    whose type is a plugin kind takes any registered plugin of that kind.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    kind: ClassVar[str]
    name: ClassVar[str]
    """How suites call the plugin."""

    version: ClassVar[int | str]
    """Raise it when an edit changes the plugin's numbers, which makes stored scores outdated.

    It is not inherited. A class that declares none is versioned by its code.
    """

    requires: ClassVar[tuple[str, ...]] = ()
    """Optional distributions that it needs. They are checked for, and their versions count."""

    always_shown: ClassVar[tuple[str, ...]] = ()
    """Options that leaderboards print even at their defaults."""
