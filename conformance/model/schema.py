"""The JSON Schema of a results line, from the records' types. `./nox -s docs` writes it to docs/."""

import json
from typing import Any

import msgspec

from conformance.model.results_file import KINDS, SCHEMA
from conformance.model.vocabulary import Outcome, SubjectKind

_ALWAYS_WRITTEN = {
    "Run": ["command", "version", "started"],
    "Subject": ["subject", "results"],
    "Result": ["rule", "outcome", "level", "blame", "examined", "message", "evidence"],
    "Measurement": ["name", "value"],
}


def json_schema() -> dict[str, Any]:
    references, types = msgspec.json.schema_components([*KINDS.values(), SubjectKind])
    for name, keys in _ALWAYS_WRITTEN.items():
        types[name]["required"] = keys
    types["Subject"]["properties"] |= {"subject_kind": references[-1], "outcome": {"$ref": "#/$defs/Outcome"}}
    types["Result"]["if"] = {"properties": {"outcome": {"const": Outcome.PASS}}}
    types["Result"]["then"] = {"properties": {"examined": {"minimum": 1}}}
    types["Result"]["else"] = {"properties": {"message": {"minLength": 1}}}
    kinds = zip(KINDS, references, strict=False)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "One line of an elfconform results file",
        "required": ["schema", "run", "kind"],
        "properties": {"schema": {"const": SCHEMA}, "run": {"type": "string"}, "kind": {"type": "string"}},
        "allOf": [{"if": {"properties": {"kind": {"const": kind}}}, "then": one} for kind, one in kinds],
        "$defs": types,
    }


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
