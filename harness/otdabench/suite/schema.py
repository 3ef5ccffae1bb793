"""A JSON Schema for suites, with the registered plugins and their options, for editors."""

from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from otdabench.api.plugin import Plugin
from otdabench.registry import KINDS, Registry
from otdabench.results.records import Evaluation, LabelSpace
from otdabench.suite.cells import DEVICE
from otdabench.suite.grids import listed_kinds, nested_kind, option_type
from otdabench.suite.loader import NORMALISATIONS, SUITE_KEYS

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_POSITIVE: Schema = {"type": "integer", "minimum": 1}


def suite_schema(registry: Registry) -> Schema:
    backbones = _one_or_list(_reference("backbone"))
    method = _closed(
        {kind: _one_or_list(_reference(kind)) for kind in ("baseline", "generator", "solver")}
        | {
            "backbones": backbones,
            "label": _TEXT,
            "published": {"anyOf": [_TEXT, _closed({"table": _TEXT, "row": _TEXT})]},
            "select": _one_or_list({"type": ["boolean", "string", "object"]}),
        }
    )
    methods = _one_or_list(_reference("method"))
    special = {
        "datasets": {"type": "object", "additionalProperties": _reference("dataset")},
        "tasks": _one_or_list(_TEXT),
        "backbones": backbones,
        "shots": _one_or_list(_COUNT),
        "seeds": {"anyOf": [_POSITIVE, {"type": "array", "items": _COUNT}]},
        "evaluation": _one_or_list({"enum": list(get_args(Evaluation))}),
        "normalise": _one_or_list({"enum": list(NORMALISATIONS)}),
        "source_seeds": _POSITIVE,
        "label_space": {"enum": list(get_args(LabelSpace))},
        "tables": _one_or_list({"type": "object"}),
        "methods": methods,
        "extra_methods": methods,
        "devices": _one_or_list(_TEXT | {"pattern": f"^({DEVICE.pattern})$"}),
        "warmup": _COUNT,
        "repeats": _POSITIVE,
    }
    keys = {
        key: special.get(key, _TEXT) | {"description": text} for key, text in SUITE_KEYS.items()
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "otdabench suite",
        **_closed(keys),
        "$defs": {"method": method} | {kind: _kind(kind, registry) for kind in KINDS},
    }


def _kind(kind: str, registry: Registry) -> Schema:
    """A name, or a mapping whose options are those of the plugin that it uses."""
    names: Schema = {"enum": [registered.name for registered in registry.all(kind)]}
    options = [
        {"if": {"properties": {"use": {"const": each.name}}}, "then": _options(each.value)}
        for each in registry.all(kind)
    ]
    mapping = {"type": "object", "required": ["use"], "properties": {"use": _one_or_list(names)}}
    return {"anyOf": [names, mapping | {"allOf": options}]}


def _options(plugin: type[Plugin]) -> Schema:
    options = {name: _option(field) for name, field in plugin.model_fields.items()}
    return _closed({"use": {}, "label": _TEXT} | options)


def _option(field: FieldInfo) -> Schema:
    base = nested_kind(field.annotation)
    if kinds := listed_kinds(field.annotation):
        schema = _one_or_list({"anyOf": [_reference(each.kind) for each in kinds]})
    else:
        schema = _reference(base.kind) if base else TypeAdapter(option_type(field)).json_schema()
    # A type with definitions of its own, such as an enum, is left to the loader.
    return ({} if "$defs" in schema else _one_or_list(schema)) | {
        "description": field.description or ""
    }


def _reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _one_or_list(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}
