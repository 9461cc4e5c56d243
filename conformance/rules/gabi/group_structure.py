"""Section groups in one file."""

from collections import Counter

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.groups import Group, group_by_member, groups
from conformance.formats.relocations import relocation_tables, relocations_of
from conformance.formats.section_kinds import is_debug, is_excluded
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from conformance.rules.gabi._kinds import PER_OBJECT_TABLES

_SHOW = "readelf -gSW {}"


def _groups(elf: Elf) -> list[Group]:
    return groups(elf) if elf.relocatable else []


def _members(elf: Elf, group: Group) -> list[Section]:
    return [elf.sections[index] for index in group.member_indices if 0 < index < len(elf.sections)]


@file_rule(
    "gabi.groups-only-in-objects",
    Level.ERROR,
    gabi("3.4"),
    breaks="no known reader: strip and objcopy accept such a file",
    show=_SHOW,
)
def groups_only_in_objects(file: File) -> Findings:
    """Only a relocatable object has SHT_GROUP sections or the SHF_GROUP flag.

    Groups are instructions to the link editor. It resolves them, and none is left in an executable
    or shared object. The flag alone, which nothing reads there, is a note.
    """
    if not file.elf.linked:
        return
    sections = file.elf.sections[1:]
    left = [s for s in sections if s.type == c.SHT_GROUP or (s.flags & c.SHF_GROUP and s.type != c.SHT_NULL)]
    for section in left:
        what, cause = ("is SHT_GROUP", "group") if section.type == c.SHT_GROUP else ("has SHF_GROUP", "flag")
        level = Level.NOTE if cause == "flag" else None
        yield fail(f"{section} {what}, which only a relocatable object may have", cause=cause, level=level)
    yield ok(len(sections) - len(left))


@file_rule(
    "gabi.group-precedes-members",
    Level.ERROR,
    gabi("3.3"),
    breaks="tools that read the section headers in one pass; gold refuses the object when its copy loses",
    show=_SHOW,
)
def group_precedes_members(file: File) -> Findings:
    """A group's section header comes before the headers of all its members.

    A linker can then decide a group's fate before it meets any member. The order of the contents
    in the file is free.
    """
    for group in _groups(file.elf):
        if early := [member for member in _members(file.elf, group) if member.index < group.section.index]:
            yield fail(f"group {group.section} ({group.signature}) comes after its member {early[0]}", cause="late")
        else:
            yield ok()


@file_rule("gabi.group-well-formed", Level.ERROR, gabi("3.9"), breaks="every linker that reads it", show=_SHOW)
def group_well_formed(file: File) -> Findings:
    """A group has no section flags, a signature symbol, a known flag word, and members that exist.

    sh_link names a symbol table and sh_info an entry of it. The contents are 4-byte words: the
    flags, of which GRP_COMDAT is the only generic one, then section indices. Bits under GRP_MASKOS
    and GRP_MASKPROC are not flagged, nor is a group without members, nor a split-DWARF file whose
    symbol table was left behind in its object.
    """
    elf = file.elf
    found = _groups(elf)
    split_dwarf = bool(found) and any(section.name.endswith(".dwo") for section in elf.sections)
    for group in found:
        header, where = group.section, f"group {group.section}"
        stray_flags = group.flags & ~(c.GRP_COMDAT | c.GRP_MASKOS | c.GRP_MASKPROC)
        wrong = [
            i for i in group.member_indices if not 0 < i < len(elf.sections) or elf.sections[i].type == c.SHT_GROUP
        ]
        if header.size < 4 or header.size % 4:
            yield fail(f"{where} is {header.size} bytes, not a flag word and 4-byte indices", cause="size")
        elif header.flags:
            yield fail(f"{where} has sh_flags {header.flags:#x}; it must be 0", cause="section-flags")
        elif group.signature_symbol is None and not split_dwarf:
            yield fail(f"{where}: sh_link {header.link} and sh_info {header.info} name no symbol", cause="signature")
        elif stray_flags:
            yield fail(f"{where} has the undefined bits {stray_flags:#x} in its flag word", cause="flag-word")
        elif wrong:
            yield fail(f"{where} lists index {wrong[0]}, which is no section that can be a member", cause="member")
        else:
            yield ok()


@file_rule(
    "gabi.group-members-flagged",
    Level.ERROR,
    gabi("3.9"),
    breaks="tools that go by the flag keep or drop the section apart from its group",
    show=_SHOW,
)
def group_members_flagged(file: File) -> Findings:
    """Every member of a group has SHF_GROUP, and every section with that flag is in exactly one group.

    Relocation sections are members like any other. A separate debug file, whose groups may have
    been emptied, is not judged.
    """
    elf = file.elf
    if not elf.relocatable:
        return
    listed = Counter(index for group in groups(elf) for index in group.member_indices)
    involved = [s for s in elf.sections[1:] if s.flags & c.SHF_GROUP or s.index in listed]
    if not involved or elf.debug_only:
        return
    for section in involved:
        if section.type in (c.SHT_GROUP, c.SHT_NULL):
            continue
        if not section.flags & c.SHF_GROUP:
            group = group_by_member(elf)[section.index]
            yield fail(f"{section} is in group {group.signature} but lacks SHF_GROUP", cause="flag-missing")
        elif not listed[section.index]:
            yield fail(f"{section} has SHF_GROUP, but no group lists it", cause="no-group")
        elif listed[section.index] > 1:
            yield fail(f"{section} is listed {listed[section.index]} times in groups, not once", cause="listed-twice")
        else:
            yield ok()


@file_rule(
    "gabi.group-locals-stay-inside",
    Level.ERROR,
    gabi("3.9"),
    breaks="any link in which another copy of the group wins: it fails, or stores a wild pointer",
    remedy="put the referring section into the group (section flag `?`), or refer to a global symbol",
    show="readelf -grW {}",
)
def group_locals_stay_inside(file: File) -> Findings:
    """Nothing outside a group refers to a local symbol that is defined inside it.

    Section symbols count. Such a symbol vanishes with a discarded group, and no other copy can stand
    in for it. Not flagged: debug information, `.eh_frame` and the other per-object tables that
    compilers have always written this way and linkers treat specially; `.sframe`, whose format forces
    it; and SHF_EXCLUDE sections. A group that is not COMDAT never loses to a copy, so it gets a warning.
    """
    elf = file.elf
    if not _groups(elf):
        return
    homes = group_by_member(elf)
    for index in relocation_tables(elf):
        section = elf.sections[index] if index < len(elf.sections) else None
        if not section or is_debug(section) or is_excluded(elf, section) or section.name.startswith(PER_OBJECT_TABLES):
            continue
        own, sound = homes.get(index), 0
        for relocation in relocations_of(elf, section):
            symbol = relocation.symbol
            group = homes.get(symbol.section.index) if symbol and symbol.local and symbol.section else None
            if group is None or group is own:
                sound += 1
                continue
            yield fail(
                f"{section}+{relocation.offset:#x} refers to the local {symbol} from outside group {group.signature}",
                cause="comdat" if group.comdat else "plain-group",
                level=None if group.comdat else Level.WARNING,
            )
        yield ok(sound)


@file_rule(
    "gabi.group-signature-named",
    Level.WARNING,
    inferred_from(gabi("3.9")),
    breaks="LLD takes all such groups for copies of one another, and keeps only the first",
    remedy="give the group a signature that differs from its section's name",
    show="readelf -gsW {}",
)
def group_signature_named(file: File) -> Findings:
    """The signature symbol of a COMDAT group has a name.

    The signature is that name. GNU as uses the nameless section symbol when a group is named after its
    own section; GNU tools then read the section's name, but by the gABI's letter the signature is empty.
    The gABI does not forbid this, hence a warning; for `.stapsdt.base`, which every user of `sys/sdt.h`
    gets, it is a note.
    """
    for group in _groups(file.elf):
        if group.comdat and group.signature_symbol:
            if group.signature_symbol.name:
                yield ok()
            elif group.signature == ".stapsdt.base":
                message = f"group {group.section} is signed by a nameless symbol, as sys/sdt.h does for .stapsdt.base"
                yield fail(message, cause="stapsdt-base", level=Level.NOTE)
            else:
                yield fail(
                    f"group {group.section} is signed by a nameless symbol ({group.signature})", cause="nameless"
                )


@file_rule(
    "gabi.group-not-linked-from-outside",
    Level.ERROR,
    gabi("3.9"),
    breaks="a link in which the group is discarded: LLD refuses it, and others keep a stale section",
    remedy="make the section a member of the same group",
    show=_SHOW,
)
def group_not_linked_from_outside(file: File) -> Findings:
    """No sh_link or sh_info outside a group names one of its members.

    So the relocations of a member, and the SHF_LINK_ORDER sections that describe it, are members too.
    A field counts only where the section's type or flags say that it holds a section index.
    """
    elf = file.elf
    if not _groups(elf):
        return
    homes = group_by_member(elf)
    for section in elf.sections[1:]:
        fields = [("sh_link", section.link)] if section.flags & c.SHF_LINK_ORDER else []
        if section.flags & c.SHF_INFO_LINK or section.type in c.RELOCATION_TABLES:
            fields.append(("sh_info", section.info))
        for field, index in fields:
            group = homes.get(index)
            if group is None or not 0 < index < len(elf.sections):
                continue
            if homes.get(section.index) is group:
                yield ok()
            else:
                message = f"{field} of {section} names {elf.sections[index]} from outside its group {group.signature}"
                yield fail(message, cause=field.replace("_", "-"))
