"""The golden numbers on disk: a file for each plugin, with an entry for each of its versions."""

import json
import re
import warnings
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
from pydantic_core import to_jsonable_python

import otdabench as ob
from otdabench.registry import Registry
from tests.golden import cases

FOLDER = Path(__file__).with_name("numbers")

TOLERANCE = 2e-4
"""As a share of the largest magnitude in a case."""

LOOSER = dict.fromkeys(["resnet18", "resnet34", "resnet50", "strided-cnn", "mm-r", "w2gn"], 2e-3)
"""For plugins that magnify rounding: deep networks, and those that Adam trains."""

# With random weights, DINOv2's features differ between images by little more than rounding.
LOOSER |= dict.fromkeys(["dinov2-small", "dinov2-base", "dinov2-large"], 2e-2)


@dataclass(frozen=True)
class Entry:
    version: str
    defaults: dict
    numbers: dict


def built_ins():
    """Each built-in method and backbone, by its kind and name."""
    registry = Registry()
    return {
        f"{kind} {each.name}": each.value
        for kind in cases.SMALL
        for each in registry.all(kind)
        if each.origin.startswith("otdabench_plugins.")
    }


def missing_packages(plugin_class):
    return [name for name in plugin_class.requires if not list(distributions(name=name))]


def measure(plugin_class):
    """What a plugin gives now. None stands for the protocol."""
    with warnings.catch_warnings(action="ignore"):
        if plugin_class is None:
            version, numbers = cases.protocol()
            return Entry(version, {}, numbers)
        numbers = cases.numbers_of(plugin_class)
    return Entry(str(vars(plugin_class)["version"]), _defaults(plugin_class), numbers)


def _defaults(plugin_class):
    fields = plugin_class.model_fields.items()
    values = {name: field.default for name, field in fields if not field.is_required()}
    values |= {name: value.name for name, value in values.items() if isinstance(value, ob.Plugin)}
    if hasattr(plugin_class, "default_steps"):
        values["default_steps"] = plugin_class.default_steps
    return to_jsonable_python(values)


def read(title, folder=FOLDER):
    path = _path(title, folder)
    return json.loads(path.read_text()) if path.exists() else {}


def differences(title, entry, stored):
    """How an entry departs from the stored one. A new option or a new case is no departure."""
    found = [
        f"the default of `{name}` was {value!r}, and is {entry.defaults.get(name, 'gone')!r}"
        for name, value in stored["defaults"].items()
        if entry.defaults.get(name, "gone") != value
    ]
    for name, values in stored["numbers"].items():
        old, new = np.array(values), np.ravel(entry.numbers.get(name, []))
        if old.shape != new.shape:
            found.append(f"{name}: there were {old.size} numbers, and are {new.size}")
        elif old.dtype.kind == "f":
            error = np.abs(new - old).max() / (np.abs(old).max() or 1)
            if not error <= LOOSER.get(title.split()[-1], TOLERANCE):
                found.append(f"{name}: off by {error:.2g} of the largest")
        # Rounding may tip one row that lies on a boundary between classes.
        elif (changed := int((new != old).sum())) > ("predictions" in name):
            found.append(f"{name}: {changed} of {old.size} differ")
    return found


def add(title, entry, folder=FOLDER):
    """Store what is new in an entry, and say whether there was any. Nothing is overwritten."""
    versions = read(title, folder)
    stored = versions.setdefault(entry.version, {"defaults": {}, "numbers": {}})
    if found := differences(title, entry, stored):
        raise ValueError(refusal(title, entry, found))
    numbers = {name: _rounded(values) for name, values in entry.numbers.items()}
    merged = {
        "defaults": entry.defaults | stored["defaults"],
        "numbers": numbers | stored["numbers"],
    }
    if merged == stored:
        return False
    text = json.dumps(versions | {entry.version: merged}, indent=1)
    text = re.sub(r"\[\n[^]]*]", lambda found: re.sub(r"\n *", "", found[0]), text)
    _path(title, folder).parent.mkdir(parents=True, exist_ok=True)
    _path(title, folder).write_text(text + "\n")
    return True


def refusal(title, entry, found):
    return "\n  ".join(
        [
            f"{title} no longer gives the numbers of version {entry.version}. Undo the change, "
            "or raise its version and run `python -m tests.golden`.",
            *found,
        ]
    )


def _rounded(values):
    is_float = values.dtype.kind == "f"
    return [float(f"{value:.6g}") if is_float else int(value) for value in values.ravel()]


def _path(title, folder):
    return folder / f"{title.replace(' ', '/')}.json"
