"""What the output shows of the things that a script speaks of."""

from collections import defaultdict

import numpy as np

from conformance.base import constants as c
from conformance.formats.elf import Section, Segment
from conformance.formats.scripts.tree import OutputSection
from conformance.linkmodel.arrays import at, commonest_by, ints
from conformance.linkmodel.layout.values import WRAP, NotKnown, Value
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.readings import Readings


class Observed:
    def __init__(self, proof: Proof) -> None:
        context = self._context = proof.context
        self.elf, self._names = context.output.elf, context.inputs.names
        self.wrap = (1 << 8 * self.elf.word_size) - 1
        self.by_name: dict[str, list[Section]] = defaultdict(list)
        for section in self.elf.sections[1:]:
            self.by_name[section.name].append(section)
        self.section_of: dict[OutputSection, Section] = {}
        self.ambiguous: set[OutputSection] = set(context.inputs.matching.unsure)
        """The statements of which it is not known which section they gave, if any."""
        self._pair_statements()
        paired = {one.index for one in self.section_of.values()}
        self.orphans = [one for one in self.elf.sections[1:] if one.index not in paired]
        self.used = self._addresses_in_use(proof)
        """By name, where most references put a symbol of the linker's that no table lists."""

    def _pair_statements(self) -> None:
        statements: dict[str, list[OutputSection]] = defaultdict(list)
        for one in self._context.request.script.statements:
            if one.name and not one.discards and one not in self._context.inputs.matching.rejected:
                statements[one.name].append(one)
        for name, own in statements.items():
            sections = self.by_name.get(name, [])
            if len(own) == len(sections) == 1 and own[0] not in self.ambiguous:
                self.section_of[own[0]] = sections[0]
            elif sections:
                # GNU ld joins the statements of one name, and LLD does not.
                self.ambiguous.update(own)

    def size_of(self, section: Section) -> int:
        """Before any compression."""
        return int(self._context.output.size[section.index]) & WRAP

    def load_of(self, section: Section) -> Segment | None:
        """By its place in the file, because sections may share an address."""
        holding = (one for one in self.elf.loads if 0 <= section.offset - one.offset <= one.file_size - section.size)
        return next(holding, None) if section.allocated and section.has_bytes and section.size else None

    def load_address(self, section: Section) -> int | None:
        load = self.load_of(section)
        return load.physical_address + section.offset - load.offset & self.wrap if load else None

    def is_listed(self, name: str) -> bool:
        number = self._names.number(name)
        return number > 0 and bool(self._context.listed.has_name[number])

    def symbol(self, name: str) -> int | None:
        """The value of one that a script or the linker defines."""
        if not self.is_listed(name):
            return self.used.get(self._names.number(name))
        output, address = self._context.output, self._context.listed.address_of[self._names.number(name)]
        [section] = output.sections_at(ints([address]))
        return int(address - at(output.shift, ints([section]), 0)[0]) & self.wrap

    def input_symbol(self, name: str) -> list[Value]:
        """Raises `NotKnown`."""
        context, number = self._context, self._names.number(name)
        inputs, placement = context.inputs, context.placement
        if number <= 0 or context.doubted_names[number] or not self.elf.linked:
            raise NotKnown
        definition = placement.chosen[number : number + 1]
        kind, [section] = at(inputs.symbols.type, definition, 0)[0], at(inputs.symbol_section, definition, -1)
        addresses = [] if (listed := self.symbol(name)) is None else [listed]
        if section >= 0 and placement.located[section] and inputs.whole[section]:
            addresses.append(int(placement.addresses(definition)[0] - placement.origin[section]) & WRAP)
        elif at(inputs.symbols.shndx, definition, 0)[0] == c.SHN_ABS:
            return [Value(int(inputs.symbols.value[definition[0]]) & self.wrap)]
        if not addresses or kind == c.STT_GNU_IFUNC or context.symbols.shared.defines[number]:
            raise NotKnown
        # GNU ld counts without the bit that selects an instruction set.
        addresses += [one & ~context.relocator.mode_bit for one in addresses if kind == c.STT_FUNC]
        if section >= 0 and placement.located[section]:
            home = self.elf.sections[placement.output_section[section]]
            return [Value(one - home.address & WRAP, home.name, home.address) for one in set(addresses)]
        homes = [one for one in self.elf.sections[1:] if one.allocated and one.holds(addresses[0], 0)]
        relative = [
            Value(one - home.address & WRAP, home.name, home.address) for one in set(addresses) for home in homes
        ]
        return [*map(Value, set(addresses)), *relative]

    def _addresses_in_use(self, proof: Proof) -> dict[int, int]:
        context, inputs = self._context, self._context.inputs
        unlisted = (context.symbols.linkers_own | context.symbols.assigned) & ~context.listed.has_name
        asked = unlisted[inputs.key] & ~inputs.symbols.local
        if not self.elf.linked or not asked.any() or not proof.batches:
            return {}
        read = Readings.joined([read[at(asked, inputs.operand[read.row])] for read, _ in proof.batches])
        trusted = context.placement.located & inputs.allocated & ~context.doubted_sources
        read = read[read.is_address & trusted[inputs.source[read.row]]]
        addresses = (read.whole - read.addend) & np.int64(context.field_reader.wrap)
        names, addresses, _ = commonest_by(inputs.key[inputs.operand[read.row]], addresses)
        return {name: address & self.wrap for name, address in zip(names.tolist(), addresses.tolist(), strict=True)}
