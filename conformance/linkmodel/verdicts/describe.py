"""A refuted relocation in words: where it is, what the instruction became, where it leads and where it should."""

import re
from typing import Any

import numpy as np

from conformance.arch.relocations import Access
from conformance.base import constants as c
from conformance.formats.code import disassemble, is_thumb
from conformance.formats.elf import Elf
from conformance.formats.text import quoted
from conformance.linkmodel.arrays import NONE, Ints, at, ints, signed
from conformance.linkmodel.image.image import Form
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.placement.placement import Placement
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.verdict import Verdict

_LONGEST_SWEEP = 1 << 16
_SHOWN = 32
_OF_STUBS = (Verdict.WRONG_STUB, Verdict.WRONG_LAZY_BINDING, Verdict.NO_LANDING_PAD)
_FIXED_TEXTS = {
    Verdict.NOT_REBASED: "that is right only if the file is loaded at address 0",
    Verdict.NOT_INTERPOSABLE: "the symbol is exported and interposable, so the loader must look it up",
    Verdict.TRUNCATED: "its value does not fit the field",
    Verdict.NO_LANDING_PAD: "the output is marked for landing pads, and that stub begins with none",
    Verdict.WRONG_COPY: "the copy there has another size than the library's object, or not exported under this name",
    Verdict.NOT_CANONICAL: "that stub is not the symbol's value in .dynsym, so other modules get another address",
    Verdict.RESOLVER_ITSELF: "an ifunc, and only an ifunc, must be reached through what its resolver returns",
    Verdict.NOT_ZERO: "an undefined weak symbol is 0 wherever the file is loaded",
    Verdict.NO_TOMBSTONE: "its target is not in the output, and that is no tombstone",
    Verdict.MERGED_UNEQUAL: "the element there is not equal to the one named once both are relocated",
    Verdict.WRONG_SYMBOL: "that is not the symbol which it names",
}


def address_text(inputs: Inputs, output: Output, placement: Placement, address: int) -> str:
    """With the output section, and the input section that is there."""
    [section] = output.sections_at(ints([signed(address)]))
    unsigned = int(address) % (1 << 8 * output.elf.word_size)
    if section < 0:
        return f"{unsigned:#x}"
    place, [row] = output.place(section, address), placement.occupants(ints([signed(address)]), 1)
    inside = f"+{signed(address) - placement.address[row]:#x} in {inputs[row]}" if row >= 0 else str(place)
    if output.loaded[section]:
        return f"{unsigned:#x} ({inside})"
    return f"{place} ({inside})" if row >= 0 else inside


def with_unsigned_addresses(message: str, elf: Elf) -> str:
    """The model's numbers are signed, which would make a kernel's addresses negative."""

    def spelt(found: re.Match[str]) -> str:
        address = int(found[0], 16) % (1 << 64)
        is_inside = any(0 <= address - load.address <= load.memory_size for load in elf.loads)
        return f"{address:#x}" if is_inside else found[0]

    return re.sub(r"(?<![\w)])-0x[0-9a-f]+", spelt, message)


class Description:
    """`read` has one reading."""

    def __init__(self, proof: Proof, read: Readings, verdict: Verdict, *, written: bool = False) -> None:
        context, row = proof.context, int(read.row[0])
        inputs, placement = context.inputs, context.placement
        self._context, self._checker, self._read, self._row, self._verdict = context, proof.checker, read, row, verdict
        self._written = written or not context.output.elf.linked
        self._source, self._offset = inputs[inputs.source[row]], int(inputs.relocations.offset[row])
        self._symbol = (inputs.relocations.symbol if self._written else inputs.operand)[row]
        self._definition = placement.definitions(ints([self._symbol]))[1]
        self._target = inputs.get(at(inputs.symbol_section, self._definition, NONE)[0])
        self._origin = 0 if self._written or not self._target else max(int(placement.origin[self._target]), 0)
        self._shift = self._destination_shift()

    def _address(self, address: int) -> str:
        context = self._context
        return address_text(context.inputs, context.output, context.placement, address + self._origin)

    def message(self) -> str:
        inputs, row = self._context.inputs, self._row
        addend = int(inputs.relocations.addend[row])
        named = inputs.symbol_name(self._symbol) if self._symbol >= 0 else "no symbol"
        relocation = f"{inputs.howtos.name(int(inputs.relocations.type[row]))} against {named}"
        head = f"+{self._offset:#x} in {self._source}: {relocation}{f'{addend:+#x}' if addend else ''}"
        code = self.instructions()
        return f"{head} {self._problem()}" + (f"; `{code[0]}` became `{code[1]}`" if code else "")

    def evidence(self) -> dict[str, Any]:
        inputs = self._context.inputs
        where = {"object": self._source.file.name, "section": self._source.name, "section_offset": self._offset}
        return where | {"relocation": inputs.howtos.name(int(inputs.relocations.type[self._row]))}

    def _destination_shift(self) -> int:
        """What to add to a field's value to get the address that the instruction uses."""
        context, read = self._context, self._read
        is_branch = self._source.section.executable and read.access[0] in (Access.BRANCH, Access.CALL)
        if is_branch and context.relocator.addend_outside and not read.rewritten[0] and not self._written:
            return int(context.inputs.howtos.size[context.inputs.howto[self._row]]) if read.addend[0] else 0
        is_offset = read.access[0] in (Access.TP_OFFSET, Access.DTP_OFFSET) or self._source.section.executable
        is_section = self._symbol >= 0 and context.inputs.symbols.type[self._symbol] == c.STT_SECTION
        return -int(read.addend[0]) if is_offset and not is_section else 0

    def _problem(self) -> str:
        context, verdict = self._context, self._verdict
        if verdict is Verdict.WRONG_REWRITE:
            return f"was rewritten wrongly: {context.reader.problems.get(self._row, '')}"
        if verdict is Verdict.WRONG_SLOT:
            slot = (
                f"uses the slot at {self._read.slot[0]:#x}"
                if self._read.slot[0] != NONE
                else "is relocated at load time"
            )
            if self._read.slot[0] == NONE and len(context.stubs.follow(self._read)[0]):
                slot = self._leads()
            return f"{slot}, but {context.reader.problems.get(self._row, 'that is not what it needs')}"
        if verdict is Verdict.NOT_WRITTEN:
            return "is not among the relocations that the output has for that place"
        leads, in_a_stub = self._leads(), context.reader.problems.get(self._row) if verdict in _OF_STUBS else None
        return f"{leads}, but {in_a_stub or _FIXED_TEXTS.get(verdict) or self._should()}"

    def _leads(self) -> str:
        context, read, route = self._context, self._read, ""
        if not self._written and read.access[0] <= Access.CALL:
            [landing] = context.stubs.landings(read)
            followed, beyond = context.stubs.follow(read)
            if len(followed) and context.placement.occupants(ints([landing]), 1)[0] < 0:
                read, route = beyond, f" through the stub at {landing:#x}"
        route += f"{' and' if route else ' through'} the slot at {read.slot[0]:#x}" if read.slot[0] != NONE else ""
        value = int(read.whole[0]) + (self._shift if read is self._read else 0)
        if read.form[0] == Form.IMPORT:
            symbol, dynamic = int(read.symbol[0]), context.image.dynamic_symbols
            texts = (context.output.tables if self._written else dynamic.tables).symbol_texts
            name = "@".join(filter(None, (texts[symbol], "" if self._written else dynamic.version(symbol).name)))
            return f"leads{route} to the symbol {name}" + (f"{int(read.value[0]):+#x}" if read.value[0] else "")
        if not read.complete[0]:
            return f"holds {int(read.value[0]):#x} as its part of the address"
        called = "the result of the resolver at " if read.form[0] == Form.IFUNC else ""
        return f"leads{route} to {called}{self._address(value)}"

    def _should(self) -> str:
        context, verdict, read = self._context, self._verdict, self._read
        if verdict is Verdict.WRONG_VERSION:
            wanted = self._checker.imports.wanted_versions(int(context.inputs.key[self._symbol]))
            return f"the libraries define it as {wanted[0] or 'a symbol with no version'}"
        if verdict in (Verdict.WRONG_ELEMENT, Verdict.MISALIGNED_ELEMENT) and self._target:
            return self._element(self._target.__index__())
        expected, known = self._checker.expected(read)
        if known[0]:
            return f"should lead to {self._address(int(expected[0]) - self._doubled_bit(expected) + self._shift)}"
        if self._target and read.form[0] != Form.IMPORT:
            return f"the bytes of {self._target} are not there"
        return "that is not where the symbol is"

    def _doubled_bit(self, expected: Ints) -> int:
        """The bit that selects an instruction set is set in the sum, not added to it."""
        context, addend = self._context, int(self._read.addend[0])
        is_function = at(context.inputs.symbols.type, self._definition, 0)[0] == c.STT_FUNC
        return (int(expected[0]) - addend) & addend & context.relocator.mode_bit if is_function else 0

    def _element(self, target: int) -> str:
        context, elements = self._context, self._checker.elements
        if self._verdict is Verdict.MISALIGNED_ELEMENT:
            return (
                f"the element is aligned in {self._target}, which has sh_addralign {context.inputs.alignment[target]}"
            )
        offsets, [address] = elements.landings(self._read, self._definition)
        [end] = context.inputs.elements(ints([target]), offsets)[1]
        wanted = context.inputs[target].data[offsets[0] : end]
        found = context.output.read_at(int(address), len(wanted))
        return f"{quoted(found[:_SHOWN])} is there, not {quoted(wanted[:_SHOWN])}"

    def instructions(self) -> tuple[str, str] | None:
        """Before and after the link."""
        context, source, inputs = self._context, self._source, self._context.inputs
        if not source.section.executable or self._written or not context.placement.found[source]:
            return None
        labels = inputs.symbols.value[(inputs.symbol_section == source.__index__()) & inputs.is_label]
        start = int(labels[labels <= self._offset].max(initial=0))
        if self._offset - start > _LONGEST_SWEEP:
            return None
        [low], [high] = context.fixed.windows(ints([self._row]))
        thumb = bool(is_thumb(source.elf, self._offset, source.section))
        start &= ~thumb
        listing = disassemble(source.elf, source.data[start : high + 16], start, thumb=thumb).instructions
        before = [one for one in listing if one.end > self._offset and one.address < max(high, self._offset + 1)]
        if not before or before[0].address > max(low, self._offset):
            return None
        # Data among the code would be cut up as instructions.
        if len(before) > 1 and not inputs.howtos.has_window[inputs.howto[self._row]]:
            return None
        edges = ints([before[0].address, before[-1].end])
        first, last = context.placement.addresses_in(np.full(2, source.__index__()), edges).tolist()
        return "; ".join(map(str, before)), _text(source.elf, context.output.read_at(first, last - first), first, thumb)


def _text(elf: Elf, code: bytes, address: int, thumb: bool) -> str:
    listing = disassemble(elf, code, address % (1 << 64), thumb=thumb)
    return code.hex(" ") if listing.problem else "; ".join(map(str, listing.instructions))
