"""One bad site, target, key or record."""

from conformance.base import constants as c
from conformance.formats.jumplabel import KERNEL_BOUNDS
from conformance.formats.jumplabel.locate import jump_tables
from conformance.formats.jumplabel.records import Record
from conformance.formats.jumplabel.table import Table
from conformance.formats.kernel.wrapper import Memory, as_core
from conformance.formats.relocations import relocation_tables
from conformance.formats.symbols import defined_symbols
from conformance.fuzz.mutation import Edit, Seed, mutator

_PROGRAM = Seed("jumplabel/executable")
_STATES = Seed("jumplabel/every-initial-state")
_KERNEL = Seed("jumplabel/kernel-script")
_MODULE = Seed("jumplabel/module")
_SITE, _TARGET, _KEY = range(3)
_RELA_SIZE, _SYMBOL_SIZE = 24, 24
_R_X86_64_64, _R_X86_64_32, _R_X86_64_PC64 = 1, 10, 24


def _table(edit: Edit) -> Table:
    return jump_tables(edit.elf, None)[0]


def _offset(edit: Edit, place: int) -> int:
    offset = _table(edit).space.file_offset(place)
    assert offset is not None
    return offset


def _address(edit: Edit, name: str) -> int:
    return defined_symbols(edit.elf)[name].value


def _records(edit: Edit, *, jumps: bool, size: int | None = None) -> list[Record]:
    table = _table(edit)
    sites = ((record, site) for record in table.records if (site := table.site_of(record)))
    return [record for record, site in sites if site.jumps == jumps and size in (None, site.form.size)]


def _move(edit: Edit, record: Record, field: int, change: int) -> None:
    layout, word = _table(edit).layout, edit.elf.word_size
    edit.add_to_number(_offset(edit, record.place) + layout.offsets(word)[field], layout.widths(word)[field], change)


def _module_relocation(edit: Edit, record: int, field: int) -> int:
    (relocations,) = relocation_tables(edit.elf)[edit.section("__jump_table").index]
    return relocations.offset + _RELA_SIZE * (3 * record + field)


@mutator("jumplabel.table-well-formed", _PROGRAM)
def cut_last_record(edit: Edit) -> None:
    """The table ends inside a record."""
    section = edit.section("__jump_table")
    edit.set_section(section, "sh_size", section.size - edit.integer(1, 15))


@mutator("jumplabel.bounds-span-table", _PROGRAM)
def move_stop_symbol(edit: Edit) -> None:
    """`__stop___jump_table` is a record away from the table's end."""
    index = defined_symbols(edit.elf)["__stop___jump_table"].index
    edit.add_to_number(edit.section(".symtab").offset + _SYMBOL_SIZE * index + 8, 8, edit.pick([-16, 16]))


@mutator("jumplabel.fields-relocated", _MODULE)
def retype_field_relocation(edit: Edit) -> None:
    """One field of a module has an absolute relocation, or none."""
    entry = _module_relocation(edit, edit.integer(0, 2), edit.integer(_SITE, _KEY))
    edit.write_number(entry + 8, 4, edit.pick([0, _R_X86_64_32, _R_X86_64_64]))


@mutator("jumplabel.no-dynamic-relocation", Seed("jumplabel/other-layouts-in-pie"))
def relocate_relative_table_at_load_time(edit: Edit) -> None:
    """A dynamic relocation applies to a field of a relative table."""
    entry = edit.section(".rela.dyn").offset
    edit.write_number(entry, 8, edit.section("__static_keys").address + 24 + 8 * edit.integer(_SITE, _KEY))
    edit.write_number(entry + 8, 4, _R_X86_64_PC64)


@mutator("jumplabel.site-and-target-in-code", _PROGRAM)
def point_at_data(edit: Edit) -> None:
    """A site or a target is in the table itself."""
    record, field = edit.pick(_table(edit).records), edit.integer(_SITE, _TARGET)
    _move(edit, record, field, record.place - (record.site, record.target)[field])


@mutator("jumplabel.site-encoding", _STATES)
def use_equivalent_nop(edit: Edit) -> None:
    """A site holds five bytes that do nothing, but not the five that the patcher expects."""
    nop = edit.pick([b"\x66\x66\x66\x66\x90", b"\x90" * 5, b"\x0f\x1f\x44\x00\x01"])
    edit.write(_offset(edit, edit.pick(_records(edit, jumps=False)).site), nop)


@mutator("jumplabel.one-key-per-site", _PROGRAM)
def give_site_a_second_key(edit: Edit) -> None:
    """Two records with different keys name one site and target, as after folding."""
    records = _table(edit).records
    kept, moved = edit.pick([records, records[::-1]])
    _move(edit, moved, _SITE, kept.site - moved.site)
    _move(edit, moved, _TARGET, kept.target - moved.target)


@mutator("jumplabel.sites-disjoint", _KERNEL)
def start_site_inside_another(edit: Edit) -> None:
    """A short site begins inside the displacement of a long jump."""
    inner, outer = _records(edit, jumps=False)[:2]
    depth = edit.integer(1, 3)
    edit.write(_offset(edit, outer.site), b"\xe9")
    edit.write(_offset(edit, outer.site) + depth, b"\x66\x90")
    _move(edit, inner, _SITE, outer.site + depth - inner.site)


@mutator("jumplabel.clear-of-other-patches", _KERNEL)
def put_alternative_on_site(edit: Edit) -> None:
    """An entry of `.altinstructions` rewrites a site."""
    section = edit.section(".altinstructions")
    edit.write_number(section.offset, 4, edit.pick(_table(edit).records).site - section.address)


@mutator("jumplabel.jump-goes-to-target", _STATES)
def redirect_jump(edit: Edit) -> None:
    """A jump goes a little past its record's target."""
    edit.add_to_number(_offset(edit, edit.pick(_records(edit, jumps=True)).site) + 1, 1, edit.integer(1, 9))


@mutator("jumplabel.instruction-boundaries", _KERNEL)
def aim_into_an_instruction(edit: Edit) -> None:
    """A target lies inside the `movabs` before it."""
    _move(edit, edit.pick(_records(edit, jumps=False)[:2]), _TARGET, -edit.integer(1, 9))


@mutator("jumplabel.target-in-reach", _KERNEL)
def aim_short_site_too_far(edit: Edit) -> None:
    """A 2-byte NOP has a target that a 2-byte jump cannot reach."""
    (record,) = _records(edit, jumps=False, size=2)
    _move(edit, record, _TARGET, record.site + edit.integer(130, 200) - record.target)


@mutator("jumplabel.target-in-same-function", _PROGRAM)
def aim_at_another_function(edit: Edit) -> None:
    """A record has the target of another function's record."""
    records = _table(edit).records
    moved, other = edit.pick([records, records[::-1]])
    _move(edit, moved, _TARGET, other.target - moved.target)


@mutator("jumplabel.same-unwind-state", _KERNEL)
def aim_past_a_pop(edit: Edit) -> None:
    """A target skips the `pop` that undoes the site's frame."""
    _move(edit, edit.pick(_records(edit, jumps=False)[:2]), _TARGET, 1)


@mutator("jumplabel.key-well-formed", _KERNEL)
def spoil_key(edit: Edit) -> None:
    """A key's `enabled` and `type` disagree."""
    edit.write_number(_offset(edit, _address(edit, "tracing")) + edit.pick([0, 8]), 4, edit.integer(1, 255))


@mutator("jumplabel.key-well-formed", _PROGRAM)
def put_key_in_code(edit: Edit) -> None:
    """A key field points at code."""
    record = edit.pick(_table(edit).records)
    _move(edit, record, _KEY, (record.site & ~7) - record.key.place)


@mutator("jumplabel.objtool-bit", _MODULE)
def leave_jump_for_objtool(edit: Edit) -> None:
    """A module's site is still the jump that objtool should have turned into a NOP."""
    table = _table(edit)
    record = edit.pick(table.records)
    site = table.site_of(record)
    assert site
    edit.write(_offset(edit, record.site), site.form.encode(True, record.target - record.site))


@mutator("jumplabel.initial-state", _STATES)
def flip_branch_bit(edit: Edit) -> None:
    """One record's branch bit is inverted."""
    record = edit.pick(_table(edit).records)
    _move(edit, record, _KEY, -1 if record.branch else 1)


@mutator("jumplabel.patch-round-trip", _MODULE)
def put_one_site_out_of_step(edit: Edit) -> None:
    """Of three sites under an undefined key, one has its branch bit inverted."""
    edit.add_to_number(_module_relocation(edit, edit.integer(0, 2), _KEY) + 16, 8, 1)


@mutator("jumplabel.live-sites-follow-keys", _KERNEL)
def dump_key_flipped_without_its_sites(edit: Edit) -> None:
    """In a dump of the running kernel, a key is enabled but its sites have not moved."""
    table, elf = _table(edit), edit.elf
    for record in table.records:
        _move(edit, record, _KEY, -(record.flags & 2))
    edit.write_number(_offset(edit, _address(edit, "tracing")), 4, edit.integer(1, 9))
    start = _address(edit, "_start")
    memory = bytearray(max(load.address + load.memory_size for load in elf.loads) - start)
    for section in elf.sections:
        if section.allocated and section.has_bytes:
            at = section.address - start
            memory[at : at + section.size] = edit.data[section.offset : section.offset + section.size]
    symbols = {"_stext": start} | {name: _address(edit, name) for name in KERNEL_BOUNDS}
    edit.data[:] = as_core(Memory(c.EM_X86_64, 8, "little", start, bytes(memory)), symbols)


@mutator("jumplabel.records-survive-link", _PROGRAM)
def swap_key_in_output(edit: Edit) -> None:
    """A record of the output has another record's key."""
    records = _table(edit).records
    moved, other = edit.pick([records, records[::-1]])
    _move(edit, moved, _KEY, other.key.place - moved.key.place)


@mutator("jumplabel.records-survive-link", _PROGRAM)
def drop_last_record(edit: Edit) -> None:
    """The output's table lacks its last record."""
    section = edit.section("__jump_table")
    edit.set_section(section, "sh_size", section.size - 16)


@mutator("jumplabel.program-follows-keys", _PROGRAM)
def spoil_taken_branch(edit: Edit) -> None:
    """The code at a target returns another value, which only running it shows."""
    (record,) = (record for record in _table(edit).records if record.site == _address(edit, "use_a"))
    edit.write_number(_offset(edit, record.target) + 1, 1, edit.integer(2, 100))
