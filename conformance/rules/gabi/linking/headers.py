"""The ELF header and the program headers, against what the link called for."""

from collections.abc import Iterator

from conformance.arch import name_of_machine
from conformance.base import constants as c
from conformance.formats import gnu_properties
from conformance.formats.dynamic import needed_libraries
from conformance.formats.elf import Elf, Section, Segment
from conformance.linkmodel.view import Aspect, LinkModel, OutputModel, modelled, with_output
from conformance.model.citations import gabi
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Blame, Level
from conformance.rules.gabi._loaders import loader_of

_LARGEST_PAGE = 0x10000
_DESCRIBED = {
    "PT_INTERP": (c.PT_INTERP, ".interp"),
    "PT_GNU_EH_FRAME": (c.PT_GNU_EH_FRAME, ".eh_frame_hdr"),
    "PT_GNU_PROPERTY": (c.PT_GNU_PROPERTY, gnu_properties.SECTION),
    "PT_DYNAMIC": (c.PT_DYNAMIC, ".dynamic"),
}


@link_rule(
    "gabi.header-follows-inputs",
    Level.ERROR,
    gabi("2.1"),
    breaks="the loader or the next link, which takes the file for another machine's",
    show="readelf -h {}",
)
@modelled
def header_follows_inputs(model: LinkModel) -> Findings:
    """The output has the class, byte order, machine and ABI flags that all its objects have, and is a linked file.

    Not judged: a machine whose relocations are not known, and a link that names the output's format.
    """
    link, relocator = model.link, model.inputs.howtos.relocator
    objects = [file.elf for file in model.inputs.files]
    names_a_format = link.command.values("oformat") or "OUTPUT_FORMAT" in model.request.script.directives
    if not link.output or not model.inputs.howtos.knows_machine or model.doubts.about(Aspect.HEADERS):
        return
    elf = link.output.elf
    kinds = {_kind_of(one) for one in objects}
    if len(kinds) == 1 and _kind_of(elf) not in kinds and not names_a_format:
        yield fail(f"the objects are for {min(kinds)}, but the output is for {_kind_of(elf)}", cause="machine")
    elif not elf.linked and not model.request.relocatable:
        yield fail(f"e_type is {elf.type}, which is no linked file's", cause="type")
    elif len(flags := {one.flags & relocator.abi_flags for one in objects}) == 1 and any(flags):
        holds = elf.flags & relocator.abi_flags in flags
        yield ok() if holds else fail(f"the objects have the ABI flags {min(flags):#x}, and the output {elf.flags:#x}")
    else:
        yield ok()


def _kind_of(elf: Elf) -> str:
    return f"{8 * elf.word_size}-bit {elf.order}-endian {name_of_machine(elf.machine)}"


@link_rule(
    "gabi.segments-as-needed",
    Level.ERROR,
    gabi("7.2"),
    breaks="the loader, which misses a table or a protection, or maps what the program does not have",
    show="readelf -lSW {}",
)
@with_output
def segments_as_needed(model: OutputModel) -> Findings:
    """Each thing that a loader finds through a program header has one, and no segment is more than its sections need.

    That is the interpreter, the dynamic section, the search table for unwinding, and a property note that marks a
    protection. A program with an interpreter has a dynamic section, and if it moves, a PT_PHDR. A segment that reaches
    pages beyond its sections, or has a right that none of them asks for, is a warning. Not judged: firmware, and
    what a script decides.
    """
    elf, file = model.output.elf, model.link.output
    if not elf.linked or not file or not loader_of(file).is_a_system or model.doubts.about(Aspect.HEADERS):
        return
    if "PHDRS" in model.request.script.directives:
        return
    for name, (kind, section_name) in _DESCRIBED.items():
        if (section := elf.section(section_name)) and section.allocated and section.size and section.has_bytes:
            yield from _described(model, name, kind, section)
    yield from _interpreted(model)
    has_no_pages = model.link.command.has("omagic") or model.link.command.has("nmagic")
    if not model.doubts.about(Aspect.ADDRESS | Aspect.UNCHECKED) and not has_no_pages:
        problems = [problem for segment in elf.segments for problem in _excesses(elf, segment)]
        yield from (fail(message, cause=cause, level=Level.WARNING) for cause, message in problems)
        yield ok(len(elf.segments))


def _described(model: OutputModel, name: str, kind: int, section: Section) -> Findings:
    segments = model.output.elf.segments_of_type(kind)
    if any(
        (one.address, one.offset, one.file_size) == (section.address, section.offset, section.size) for one in segments
    ):
        yield ok() if len(segments) == 1 else fail(f"there are {len(segments)} {name} segments", cause="several")
    elif segments and not model.request.scripted:
        found = f"{segments[0].file_size} bytes at {segments[0].address:#x}"
        yield fail(f"{name} has {found}, but {section} has {section.size} at {section.address:#x}", cause="extent")
    elif segments:
        return
    elif kind == c.PT_GNU_PROPERTY:
        relocator = model.inputs.howtos.relocator
        marked, bit = relocator.guarded_by
        if gnu_properties.gnu_properties(model.output.elf).get(marked, 0) & bit:
            unless = " unless the loader searches PT_NOTE too, as glibc does here" * relocator.properties_in_notes
            message = f"{section} marks a protection, but there is no {name}, so it stays off{unless}"
            yield fail(message, cause="property", level=Level.WARNING)
    elif kind == c.PT_DYNAMIC or not len(model.inputs.called(section.name)):
        yield fail(f"there is a {section}, but no {name}", cause="missing")


def _interpreted(model: OutputModel) -> Findings:
    elf, command = model.output.elf, model.link.command
    if not elf.segments_of_type(c.PT_INTERP):
        is_owed = command.has("dynamic-linker") and not command.shared and not model.request.scripted
        if is_owed and elf.type == c.ET_DYN and needed_libraries(elf):
            yield fail("the program needs libraries, but has no PT_INTERP", cause="missing")
    elif not elf.segments_of_type(c.PT_DYNAMIC) and not len(model.inputs.called(".interp")):
        # Other linkers leave the interpreter out, and LLD does as it is told.
        message = "an interpreter is named, but there is no dynamic section, which glibc's and musl's loaders need"
        yield fail(message, cause="no-dynamic", level=Level.WARNING, blame=Blame.PRODUCER)
    elif elf.type == c.ET_DYN and not elf.segments_of_type(c.PT_PHDR) and not command.shared:
        blame = Blame.PRODUCER if model.request.scripted or command.has("nmagic") or command.has("omagic") else None
        yield fail("there is no PT_PHDR, from which the loader learns where the program is", cause="phdr", blame=blame)


def _excesses(elf: Elf, segment: Segment) -> Iterator[tuple[str, str]]:
    end = segment.address + segment.memory_size
    load = elf.load_at(segment.address)
    if segment.type == c.PT_GNU_RELRO and segment.memory_size and not (load and load.writable):
        yield "relro", f"PT_GNU_RELRO begins at {segment.address:#x}, in no writable segment"
    is_walked = segment.type in (c.PT_NOTE, c.PT_GNU_PROPERTY) and segment.memory_size
    if is_walked and not (load and load.backs(segment.address, segment.memory_size)):
        yield (
            "notes",
            f"the loader reads {segment.memory_size:#x} bytes of notes at {segment.address:#x}, which are not loaded",
        )
    if segment.type not in (c.PT_LOAD, c.PT_TLS) or not segment.memory_size:
        return
    inside = [one for one in elf.sections if one.allocated and segment.address <= one.address <= end]
    inside = [one for one in inside if segment.type == c.PT_LOAD or one.flags & c.SHF_TLS]
    headers_end = segment.address + elf.phoff + len(elf.segments) * elf.phentsize
    needed = max((one.address + one.size for one in inside), default=headers_end)
    if end - needed > max(_LARGEST_PAGE * (segment.type == c.PT_LOAD), segment.alignment):
        yield "size", f"segment {segment.index} ends at {end:#x}, but its last section at {needed:#x}"
    if (
        segment.memory_size > segment.file_size
        and segment.type == c.PT_LOAD
        and not segment.writable
        and all(one.has_bytes for one in inside)
    ):
        yield "size", f"segment {segment.index} asks the loader to clear memory that may not be written"
    if segment.type == c.PT_LOAD and segment.writable and inside and not any(one.writable for one in inside):
        yield "rights", f"segment {segment.index} may be written, but none of its sections"
    is_unreadable = not segment.flags & c.PF_R and any(
        one.size and not one.executable and one.address < end for one in inside
    )
    if segment.type == c.PT_LOAD and (is_unreadable or not segment.flags):
        yield "rights", f"segment {segment.index} holds data, but may not be read"
