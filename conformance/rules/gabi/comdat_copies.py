"""Copies of one COMDAT group in different objects."""

import os
import zlib
from typing import Any

from conformance.formats.groups import global_definitions, groups
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_facts, set_rule
from conformance.model.subjects import File, FileSet
from conformance.model.vocabulary import Blame, Level

_DIGEST_LENGTH = 16


def _digest(signature: str) -> str:
    data = signature.encode(errors="surrogateescape")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


@file_facts("gabi.comdat-globals")
def comdat_globals(file: File) -> dict[str, Any] | None:
    """Nearly every group defines just its signature. Those are stored as digests, to keep results small."""
    found = [group for group in groups(file.elf) if group.comdat and group.signature] if file.elf.relocatable else []
    if not found:
        return None
    defined = global_definitions(file.elf)
    names = {group.signature: sorted(symbol.name for symbol in defined.get(group, [])) for group in found}
    return {
        "machine": file.elf.machine,
        "usual": "".join(_digest(signature) for signature in names if names[signature] == [signature]),
        "other": {signature: names[signature] for signature in names if names[signature] != [signature]},
    }


def _family(subject: str, fact: dict[str, Any]) -> tuple[str, int]:
    """Objects that may meet in a link: those of one archive, or else of one folder."""
    archive, separator, _ = subject.rpartition("!")
    return (archive if separator else os.path.dirname(subject)), fact["machine"]


@set_rule(
    "gabi.comdat-copies-agree",
    Level.WARNING,
    inferred_from(gabi("3.9")),
    blame=Blame.PRODUCER,
    breaks="a link that needs the extra symbol fails or not, depending on the order of its inputs",
    remedy="give a group with other contents another signature",
)
def comdat_copies_agree(files: FileSet) -> Findings:
    """COMDAT groups with one signature define the same global symbols.

    The linker keeps any one copy and makes the definitions of the others undefined, which implies
    this. Only objects of one archive or one folder are compared, since others may never meet.
    """
    first: dict[tuple[object, str], tuple[str, str, list[str]]] = {}
    for subject, fact in files.facts(comdat_globals.key):
        family = _family(subject, fact)
        for signature, names in fact["other"].items():
            earlier = first.setdefault((family, _digest(signature)), (subject, signature, names))
            if earlier[0] != subject:
                yield from _compare(subject, names, *earlier)
    for subject, fact in files.facts(comdat_globals.key) if first else ():
        family, digests = _family(subject, fact), fact["usual"]
        for start in range(0, len(digests), _DIGEST_LENGTH):
            if other := first.get((family, digests[start : start + _DIGEST_LENGTH])):
                yield from _compare(subject, [other[1]], *other)


def _compare(subject: str, names: list[str], other: str, signature: str, other_names: list[str]) -> Findings:
    if differing := sorted(set(names) ^ set(other_names)):
        here, there = ("defines", "does not") if differing[0] in names else ("lacks", "defines it")
        yield fail(f"group {signature} {here} {differing[0]}, but the copy in {other} {there}", subject=subject)
    else:
        yield ok(subject=subject)
