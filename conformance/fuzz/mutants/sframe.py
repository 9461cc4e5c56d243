"""Damage to SFrame tables."""

from conformance.base import constants as c
from conformance.formats.elf import Segment
from conformance.formats.sframe import Function, Table, layout, sframe_of
from conformance.formats.sframe.writer import FunctionPlan, write_table
from conformance.formats.symbols import defined_symbols
from conformance.fuzz.mutation import Edit, Seed, mutator
from conformance.model.options import Options

_PROGRAM = Seed("sframe/plain-link")
_VERSION_2 = Seed("sframe/plain-link", linker="gnu-ld-2.45.1", assembler="gnu-as-2.45.1")
_OBJECT = Seed("sframe/plain-link", "b.o")
_ONE_OBJECT = Seed("sframe/plt-ifunc")
_FRAME = Seed("sframe/cfi-frame-pointer", "a.o")
_PLT = Seed("sframe/plt-lazy")
_SIGNED = Seed("sframe/cfi-signed-ra", "a.o", "gnu-ld-2.45.1-aarch64", "gnu-as-2.45.1-aarch64", "aarch64_be")

_VERSION, _FLAGS, _ABI, _FIXED_RA, _FUNCTION_COUNT, _ROW_COUNT, _ROWS_SIZE = 2, 3, 4, 6, 8, 12, 16


def _table(edit: Edit) -> Table:
    return sframe_of(edit.elf).tables[0]


def _function(edit: Edit) -> Function:
    return edit.pick(_table(edit).functions)


def _segment(edit: Edit) -> Segment:
    return edit.elf.segments_of_type(c.PT_GNU_SFRAME)[0]


def _start_field(function: Function) -> int:
    return function.table.section_offset + function.position


def _rows(function: Function) -> list[int]:
    """The file offset of each row's info byte. Its offset is in front, and its words follow."""
    width = 1 << (function.info & layout.OFFSET_WIDTH)
    position = function.table.section_offset + function.table.rows_position + function.rows_at
    found = []
    for body in function.encoded_rows()[1]:
        found.append(position + width)
        position += width + len(body)
    return found


def _info_byte(function: Function) -> int:
    """In version 3."""
    return function.table.section_offset + function.table.rows_position + function.rows_at - 3


def _rewrite(edit: Edit, plans: list[FunctionPlan], generation: str = "V3", flags: int = 0) -> None:
    """Puts a table that is no larger in the place of the old one."""
    table = _table(edit)
    data = write_table(plans, table.abi, generation, table.address)
    edit.write(table.offset, data.ljust(table.size, b"\0"))
    edit.data[table.offset + _FLAGS] |= flags
    edit.set_section(edit.section(".sframe"), "sh_size", len(data))


def _plans(edit: Edit) -> list[FunctionPlan]:
    return [FunctionPlan.of(function) for function in _table(edit).functions]


@mutator("sframe.header-valid", _PROGRAM)
def spoil_magic(edit: Edit) -> None:
    """The magic is wrong."""
    edit.data[_table(edit).offset + edit.integer(0, 1)] ^= edit.integer(1, 255)


@mutator("sframe.header-valid", _PROGRAM)
def unknown_version(edit: Edit) -> None:
    """The version is not defined."""
    edit.data[_table(edit).offset + _VERSION] = edit.integer(4, 256) % 256


@mutator("sframe.header-valid", _PROGRAM)
def undefined_flag(edit: Edit) -> None:
    """A flag that version 3 does not define is set."""
    edit.data[_table(edit).offset + _FLAGS] |= 1 << edit.pick([1, 3, 4, 5, 6, 7])


@mutator("sframe.header-valid", _PROGRAM)
def foreign_abi(edit: Edit) -> None:
    """The ABI id is not that of the file's machine."""
    edit.data[_table(edit).offset + _ABI] = edit.pick([0, 1, 2, 4, 5, 255])


@mutator("sframe.header-valid", _PROGRAM)
def move_fixed_ra(edit: Edit) -> None:
    """The fixed RA offset is not -8."""
    edit.add_to_number(_table(edit).offset + _FIXED_RA, 1, edit.integer(1, 255))


@mutator("sframe.version-not-obsolete", _PROGRAM)
def rewrite_as_version_1(edit: Edit) -> None:
    """The table is right, but of version 1."""
    _rewrite(edit, _plans(edit), "V1")


@mutator("sframe.areas-tile-section", _PROGRAM)
def miscount(edit: Edit) -> None:
    """One of the header's counts is too large."""
    field = edit.pick([_FUNCTION_COUNT, _ROW_COUNT, _ROWS_SIZE])
    edit.add_to_number(_table(edit).offset + field, 4, edit.integer(1, 1 << 31))


@mutator("sframe.section-loaded-and-typed", _OBJECT)
def unload_section(edit: Edit) -> None:
    """The section lacks SHF_ALLOC."""
    edit.set_section(edit.section(".sframe"), "sh_flags", 0)


@mutator("sframe.section-loaded-and-typed", _PROGRAM)
def retype_section(edit: Edit) -> None:
    """A version 3 table is in a SHT_PROGBITS section."""
    edit.set_section(edit.section(".sframe"), "sh_type", c.SHT_PROGBITS)


@mutator("sframe.single-table", _PROGRAM)
def split_table(edit: Edit) -> None:
    """A second header follows the first table."""
    table = _table(edit)
    first = write_table([edit.pick(_plans(edit))], table.abi, "V3", table.address)
    data = first + bytes(-len(first) % 8) + write_table([], table.abi)
    edit.write(table.offset, data)
    edit.set_section(edit.section(".sframe"), "sh_size", len(data))


@mutator("sframe.segment-locates-table", _PROGRAM)
def drop_segment(edit: Edit) -> None:
    """PT_GNU_SFRAME is gone."""
    edit.set_segment(_segment(edit), "p_type", c.PT_NULL)


@mutator("sframe.segment-locates-table", _PROGRAM)
def shift_segment(edit: Edit) -> None:
    """PT_GNU_SFRAME begins after the header."""
    edit.set_segment(_segment(edit), "p_vaddr", _segment(edit).address + edit.integer(1, 64))


@mutator("sframe.segment-ends-with-section", _ONE_OBJECT)
def lengthen_segment(edit: Edit) -> None:
    """PT_GNU_SFRAME is longer than the section."""
    edit.set_segment(_segment(edit), "p_memsz", _segment(edit).memory_size + edit.integer(1, 64))


@mutator("sframe.section-not-empty", _OBJECT)
def empty_section(edit: Edit) -> None:
    """The section has no bytes."""
    edit.set_section(edit.section(".sframe"), "sh_size", 0)


@mutator("sframe.rows-decode", _PROGRAM)
def undefined_word_size(edit: Edit) -> None:
    """A row has word size 3."""
    edit.data[edit.pick(_rows(_function(edit)))] |= 0x60


@mutator("sframe.rows-decode", _PROGRAM)
def undefined_fde_type(edit: Edit) -> None:
    """An FDE has a type that is not defined."""
    edit.data[_info_byte(_function(edit)) + 1] = edit.integer(2, 31)


@mutator("sframe.rows-decode", _PROGRAM)
def rows_out_of_bounds(edit: Edit) -> None:
    """An FDE's rows are beyond the row area."""
    edit.write_number(_start_field(_function(edit)) + 12, 4, edit.integer(_table(edit).size, (1 << 32) - 1))


@mutator("sframe.rows-ascend", _FRAME)
def row_out_of_order(edit: Edit) -> None:
    """A row begins before the one in front of it."""
    edit.write_number(edit.pick(_rows(_table(edit).functions[0])[2:]) - 2, 2, 0)


@mutator("sframe.rows-span-function", _PROGRAM)
def row_past_the_end(edit: Edit) -> None:
    """A function's last row begins at or after its end."""
    function = _function(edit)
    edit.data[_rows(function)[-1] - 1] = edit.integer(function.size, 255)


@mutator("sframe.rows-fill-area", _PROGRAM)
def orphan_a_row(edit: Edit) -> None:
    """A function's last row is in the area, but no longer counted."""
    edit.add_to_number(_info_byte(_function(edit)) - 2, 2, -1)
    edit.add_to_number(_table(edit).offset + _ROW_COUNT, 4, -1)


@mutator("sframe.unused-bits-zero", _PROGRAM)
def set_unused_bit(edit: Edit) -> None:
    """An unused bit of an FDE's info bytes is set."""
    byte, bit = edit.pick([(0, 5), (0, 6), (1, 5), (1, 6), (1, 7)])
    edit.data[_info_byte(_function(edit)) + byte] |= 1 << bit


@mutator("sframe.function-addresses-right", _PROGRAM)
def shift_function(edit: Edit) -> None:
    """An FDE begins where no function does."""
    edit.add_to_number(_start_field(_function(edit)), 8, edit.pick([-1, 1]) * (2 * edit.integer(0, 4096) + 1))


@mutator("sframe.function-addresses-right", _VERSION_2)
def clear_pc_relative(edit: Edit) -> None:
    """Starts count from their own field, but the flag is clear."""
    edit.data[_table(edit).offset + _FLAGS] &= ~layout.PC_RELATIVE


@mutator("sframe.functions-sorted", _PROGRAM)
def unsort(edit: Edit) -> None:
    """Two FDEs change places, and the table is still marked as sorted."""
    plans = _plans(edit)
    at = edit.integer(1, len(plans) - 1)
    plans[at - 1], plans[at] = plans[at], plans[at - 1]
    _rewrite(edit, plans, flags=layout.SORTED)


@mutator("sframe.functions-distinct", _PROGRAM)
def duplicate_function(edit: Edit) -> None:
    """An FDE takes the place of the next."""
    plans = _plans(edit)
    at = edit.integer(1, len(plans) - 1)
    plans[at] = plans[at - 1]
    _rewrite(edit, plans)


@mutator("sframe.rows-match-eh-frame", _PROGRAM)
def wrong_cfa(edit: Edit) -> None:
    """A row's CFA offset is wrong."""
    edit.add_to_number(edit.pick(_rows(_function(edit))) + 1, 1, edit.integer(1, 255))


@mutator("sframe.rows-match-eh-frame", _FRAME)
def wrong_cfa_base(edit: Edit) -> None:
    """A row takes its CFA from the other register."""
    edit.data[edit.pick(_rows(_table(edit).functions[0]))] ^= layout.CFA_FROM_SP


@mutator("sframe.rows-match-eh-frame", _FRAME)
def wrong_fp_slot(edit: Edit) -> None:
    """A row looks for the frame pointer in the wrong slot."""
    edit.add_to_number(edit.pick(_rows(_table(edit).functions[0])[1:]) + 2, 1, edit.integer(1, 255))


@mutator("sframe.rows-match-eh-frame", _SIGNED)
def wrong_signed_state(edit: Edit) -> None:
    """A row is wrong about whether the return address is signed."""
    edit.data[edit.pick(_rows(_function(edit)))] ^= layout.RA_SIGNED


@mutator("sframe.plt-rows-match-code", _PLT)
def stub_without_its_push(edit: Edit) -> None:
    """A PLT entry's push is replaced by a nop, so both tables are wrong about the jump after it."""
    plt = edit.section(".plt")
    edit.write(plt.offset + 16 * edit.integer(1, 2) + 6, bytes.fromhex("0f1f440000"))


@mutator("sframe.glibc-reads-header", _VERSION_2)
def rewrite_as_version_3(edit: Edit) -> None:
    """The table is right, but of version 3."""
    _rewrite(edit, _plans(edit)[: edit.integer(1, 2)])


@mutator("sframe.linux-reads-header", _PROGRAM)
def rewrite_as_version_2(edit: Edit) -> None:
    """The table is right, but of version 2."""
    _rewrite(edit, _plans(edit), edit.pick(["V2", "V2p"]))


@mutator("sframe.starts-relocated", _OBJECT)
def move_relocation(edit: Edit) -> None:
    """A relocation misses its FDE's start field."""
    edit.add_to_number(edit.section(".rela.sframe").offset + 24 * edit.integer(0, 1), 8, edit.integer(1, 15))


@mutator("sframe.emitted-relocations-match", Seed("sframe/emit-relocs", linker="lld-22"))
def stale_relocation(edit: Edit) -> None:
    """A kept relocation names another address than its FDE."""
    edit.add_to_number(edit.section(".rela.sframe").offset + 24 * edit.integer(0, 2) + 16, 8, edit.integer(1, 64))


@mutator("sframe.no-reference-into-group", Seed("sframe/comdat-object-by-global", "a.o"))
def make_symbol_local(edit: Edit) -> None:
    """The symbol by which the table refers into a group is local."""
    symbol = defined_symbols(edit.elf)["inline"]
    edit.data[edit.section(".symtab").offset + 24 * symbol.index + 4] = c.STB_LOCAL << 4 | c.STT_FUNC


@mutator("sframe.table-covers-code", _PLT)
def keep_only_the_plt(edit: Edit) -> None:
    """The table has the linker's FDEs, and none of the input's."""
    plt = edit.section(".plt")
    _rewrite(edit, [plan for plan in _plans(edit) if plt.holds(plan.start)])


@mutator("sframe.required-table-present", _PROGRAM, Options(required={"sframe": 90.0}))
def thin_table(edit: Edit) -> None:
    """One function of three has no FDE."""
    plans = _plans(edit)
    del plans[edit.integer(0, len(plans) - 1)]
    _rewrite(edit, plans)


@mutator("sframe.link-keeps-functions", _PROGRAM)
def lose_function(edit: Edit) -> None:
    """The linker loses one FDE."""
    thin_table.plant(edit)
