"""Faults of an output that an input, a script or an option asked for. They are not the linker's."""

from conformance.base.constants import SHF_STRINGS, SHN_ABS
from conformance.linkmodel.view import Inputs, OutputModel, model_of, request_of
from conformance.model.rule import InputFaults, Rule
from conformance.model.subjects import Link

_ADDRESS_OPTIONS = ("Ttext", "Tdata", "Tbss", "section-start", "Ttext-segment", "image-base", "Trodata-segment")
_OF_ADDRESSES = (
    "gabi.segments-loadable",
    "gabi.sections-do-not-overlap",
    "gabi.section-alignment-valid",
    "gabi.sections-lie-in-segments",
)
# A script decides which segments there are, and what lies between their sections.
_OF_SEGMENTS = (
    *("gabi.tls-template-described", "gabi.relro-spares-writable-data", "gabi.note-segment-has-one-alignment"),
    *("gabi.array-tags-cover-arrays", "gabi.dynamic-relocations-writable"),
)
_OF_TABLES = (
    *("gabi.table-headers-consistent", "gabi.version-tables-consistent", "gabi.dynamic-tags-complete"),
    *("gabi.hash-finds-every-symbol", "gabi.string-table-terminated"),
)
_TABLES = (".dynsym", ".dynstr", ".hash", ".gnu.hash", ".gnu.version", ".gnu.version_d", ".gnu.version_r", ".rela.dyn")
_OF_TYPES = ("gabi.group-well-formed", "gabi.groups-only-in-objects", "gabi.table-headers-consistent")
_THE_LINKERS_OWN = ("sizes", "alignment", "none", "several", "shlib")
"""Causes that no address can bring about."""


@InputFaults
def was_asked_for(link: Link, rule: Rule, cause: str) -> bool:
    """Only if the layout is in all else as it was asked for."""
    if rule.id not in (*_OF_ADDRESSES, *_OF_SEGMENTS, *_OF_TABLES, *_OF_TYPES):
        return False
    request, command = request_of(link), link.command
    script, has_address = request.script, bool(command.values(*_ADDRESS_OPTIONS))
    has_no_pages = command.has("nmagic") or command.has("omagic")
    if rule.id in _OF_ADDRESSES:
        # A linker chooses the offsets, so it can keep them congruent unless the headers must be loaded too.
        is_free = cause in _THE_LINKERS_OWN or (cause == "congruence" and not (script.segments or has_address))
        asked = (request.scripted or has_address or has_no_pages) and (not is_free or bool(script.segments))
    else:
        asked = rule.id in _OF_SEGMENTS and (bool(script.segments) or (request.scripted and cause != "alignment"))
    asked |= rule.id in (*_OF_TABLES, *_OF_SEGMENTS) and any(script.discards(name) is not False for name in _TABLES)
    asked |= rule.id in _OF_TYPES and any(one.type for one in script.statements)
    asked |= rule.id in _OF_TABLES and command.last("hash-style") == "none" and cause == "missing"
    return asked and not _departs_from_it(link)


def _departs_from_it(link: Link) -> bool:
    try:
        model = model_of(link)
    except Exception:  # noqa: BLE001  # the rules for links meet the same damage or fault, and report it
        return False
    return isinstance(model, OutputModel) and any(model.layout.ledger.breaches.values())


@InputFaults
def came_with_the_inputs(link: Link, rule: Rule, cause: str) -> bool:
    """The linker did as an object said, and what that said makes no sense."""
    explains = _OF_INPUTS.get((rule.id, cause))
    try:
        return bool(explains and explains(link, model_of(link).inputs))
    except Exception:  # noqa: BLE001  # the rules for links meet the same damage or fault, and report it
        return False


def _relocates_beyond_a_section(link: Link, inputs: Inputs) -> bool:
    return bool((inputs.relocations.offset >= inputs.size[inputs.source]).any())


def _relocates_strings(link: Link, inputs: Inputs) -> bool:
    return bool(inputs.has(SHF_STRINGS)[inputs.source].any())


def _starts_at_a_number(link: Link, inputs: Inputs) -> bool:
    names = link.command.last("init") or "_init", link.command.last("fini") or "_fini"
    return any((inputs.symbols.shndx[inputs.definitions_of(name)] == SHN_ABS).any() for name in names)


_OF_INPUTS = {
    ("gabi.dynamic-relocations-writable", "unmapped"): _relocates_beyond_a_section,
    ("gabi.mergeable-elements-whole", "unterminated"): _relocates_strings,
    ("gabi.dynamic-tags-complete", "not-code"): _starts_at_a_number,
}
