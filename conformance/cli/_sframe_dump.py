"""`show sframe`: every table of a file, as JSON values or as text."""

from collections.abc import Iterator
from typing import Any

from conformance.formats.code import function_at
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.sframe import Frame, Function, Table, Undecodable, layout
from conformance.report.escape import printable

_FLAGS = {layout.SORTED: "sorted", layout.FRAME_POINTER: "frame-pointer", layout.PC_RELATIVE: "pc-relative"}
_MARKS = ("flexible", "signal_frame", "b_key", "outermost")
# Functions may share rows, so a small table can describe any number. This many for each of its bytes are shown.
_ROWS_PER_BYTE = 16


def table_json(elf: Elf, table: Table) -> dict[str, Any]:
    header = table.header
    flags = [_FLAGS.get(1 << bit, f"{1 << bit:#x}") for bit in range(8) if header.flags >> bit & 1]
    if sum(min(function.row_count, table.size) for function in table.functions) > _ROWS_PER_BYTE * table.size:
        raise Malformed("the FDEs claim many times more rows than the table has bytes", table.offset)
    return {
        "offset": table.offset,
        "address": None if elf.relocatable else table.address,
        "size": table.size,
        "version": header.version,
        "generation": header.generation,
        "abi": table.abi.name,
        "flags": flags,
        "fixed_fp_offset": header.fixed_fp_offset,
        "fixed_ra_offset": header.fixed_ra_offset,
        "function_count": header.function_count,
        "row_count": header.row_count,
        "functions": [_function_json(elf, function) for function in table.functions],
    }


def _function_json(elf: Elf, function: Function) -> dict[str, Any]:
    placed = function.section or not elf.relocatable
    line: dict[str, Any] = {
        "name": _name(elf, function) if placed else None,
        "section": function.section.name if function.section else None,
        "start": function.start if placed else None,
        "size": function.size,
        "repeat_size": function.repeat_size if function.repeats else None,
        **{mark: getattr(function, mark) for mark in _MARKS},
    }
    try:
        return line | {"rows": [{"offset": offset} | _frame_json(function, frame) for offset, frame in function.rows()]}
    except Undecodable as error:
        return line | {"rows": [], "damage": str(error)}


def _name(elf: Elf, function: Function) -> str | None:
    try:
        named = function_at(elf, function.start, function.section)
    except Malformed:
        return None
    return named.name if named and named.name and named.start == function.start else None


def _frame_json(function: Function, frame: Frame) -> dict[str, Any]:
    architecture = function.table.abi.architecture
    rules = {"cfa": frame.cfa, "ra": frame.ra, "fp": frame.fp}
    described = {name: rule and rule.describe(architecture) for name, rule in rules.items()}
    return described | {"ra_signed": frame.ra_signed, "outermost": frame.outermost}


def table_lines(table: dict[str, Any]) -> Iterator[str]:
    """Text for what `table_json` gives."""
    address = "" if table["address"] is None else f", address {table['address']:#x}"
    yield f"table at file offset {table['offset']:#x}{address}, {table['size']:,} bytes"
    yield (
        f"  {table['generation']}, {table['abi']}; flags: {', '.join(table['flags']) or 'none'}; "
        f"FDEs: {table['function_count']:,}; rows: {table['row_count']:,}"
    )
    for function in table["functions"]:
        yield ""
        yield printable(f"  {_heading(function)}")
        for row in function["rows"]:
            relative = function["repeat_size"] is not None or function["start"] is None
            place = f"+{row['offset']:#x}" if relative else f"{function['start'] + row['offset']:#x}"
            yield f"    {place:<10}  {_rules(row)}"
        if "damage" in function:
            yield f"    damaged: {function['damage']}"


def _heading(function: dict[str, Any]) -> str:
    start, size = function["start"], function["size"]
    extent = "(no relocation)" if start is None else f"{start:#x}..{start + size:#x}"
    notes = [mark.replace("_", " ") for mark in _MARKS if function[mark]]
    if function["repeat_size"] is not None:
        notes.append(f"rows repeat every {function['repeat_size']} bytes")
    remark = f"({', '.join(notes)})" if notes else None
    return " ".join(filter(None, (function["section"], extent, function["name"], remark)))


def _rules(row: dict[str, Any]) -> str:
    if row["outermost"]:
        return "outermost"
    ra = (row["ra"] or "unchanged") + " signed" * row["ra_signed"]
    return f"cfa {row['cfa']:<10}  ra {ra:<10}  fp {row['fp'] or 'unchanged'}"
