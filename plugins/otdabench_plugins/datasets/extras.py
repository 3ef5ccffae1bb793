"""Libraries that only some files need."""

from importlib import import_module
from typing import Any

import otdabench as ob


def library(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ob.InputError(f"this needs {name}: pip install 'otdabench[{extra}]'") from error
