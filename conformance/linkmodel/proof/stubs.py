"""Follows branches through PLT entries, thunks and veneers."""

from functools import cached_property

import numpy as np

from conformance.arch.relocations import Dynamic
from conformance.arch.stubs import Cpu, Stub
from conformance.base import constants as c
from conformance.formats.dynamic import dynamic_tags
from conformance.formats.gnu_properties import gnu_properties
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, distinct, ints, numbered, signed
from conformance.linkmodel.image.image import Form, Image
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.proof.reader import Reader
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.verdict import Verdict

_NO_FAULT = Verdict.PROVED, ""
MOST_HOPS = 4


class Stubs:
    def __init__(self, inputs: Inputs, image: Image, reader: Reader) -> None:
        self._inputs, self._image, self._reader = inputs, image, reader
        self._output, self._relocator = image.output, inputs.howtos.relocator
        self._known: dict[tuple[int, int], Stub | None] = {}
        self._faults: dict[int, tuple[Verdict, str]] = {}
        self._lacking_a_base: list[int] = []
        self._first_targets: set[int] = set()
        self.tables: set[int] = set()
        """The output sections in which a jump through a slot was understood."""
        kind, bit = self._relocator.guarded_by
        self._is_guarded = bool(bit and gnu_properties(self._output.elf).get(kind, 0) & bit)

    @property
    def may_have_veneers(self) -> bool:
        (low, high), beyond = self._image.extent, self._relocator.veneers_beyond
        return beyond is not None and high - low > beyond

    @cached_property
    def understood(self) -> Ints:
        """Their addresses, in order, once the proof is done."""
        return distinct(ints([*(address for (address, _), stub in self._known.items() if stub), *self._first_targets]))

    def landings(self, read: Readings) -> Ints:
        """The addresses that some readings lead to."""
        return (read.whole - read.addend * self._has_addend_outside(read)) & self._reader.wrap

    def _has_addend_outside(self, read: Readings) -> Mask:
        """Only a thunk takes over an addend. In data, as in a relative vtable, it says where a distance starts."""
        inputs = self._inputs
        holds: Mask = ~(read.is_branch & inputs.executable[inputs.source[read.row]]) | self._relocator.addend_outside
        return holds

    def follow(self, read: Readings) -> tuple[Ints, Readings]:
        """The positions of the readings that lead to a stub, and what they mean beyond it."""
        output = self._output
        direct = (read.form == Form.LINKED) | ((read.form == Form.CONSTANT) & (not self._image.moves))
        landings = self.landings(read)
        in_code = at(output.flags, output.sections_at(landings), 0) & c.SHF_EXECINSTR != 0
        asked = np.flatnonzero(direct & read.complete & in_code)
        first, which = numbered(landings[asked], read.base[asked])
        addresses = landings[asked[first]]
        stubs = list(map(self.stub_at, addresses.tolist(), read.base[asked[first]].tolist()))
        found = ints(stub is not None for stub in stubs).astype(bool)
        asked, which = asked[found[which]], which[found[which]]
        ends = ints(signed(stub.address) if stub else 0 for stub in stubs)
        through_slot = ints(bool(stub and stub.through_slot) for stub in stubs).astype(bool)
        self.tables.update(output.sections_at(addresses[through_slot]).tolist())
        beyond = read[asked]
        beyond.addend[self._has_addend_outside(beyond)] = 0
        beyond.value, beyond.form[:], beyond.covers[:], beyond.rounding[:] = ends[which], Form.LINKED, -1, 0
        beyond.whole = beyond.value.copy()
        if self._relocator.base_reach:
            self._pass_on_manners(beyond, [stubs[position] for position in which.tolist()])
        slotted = np.flatnonzero(through_slot[which])
        self._reader.load_addresses(beyond, slotted, beyond.value[slotted])
        faults = self._faults_of(addresses, stubs, ends)
        for position in np.flatnonzero((ints(verdict for verdict, _ in faults)[which] != 0) & (beyond.verdict == 0)):
            beyond.verdict[position], self._reader.problems[int(beyond.row[position])] = faults[which[position]]
        return asked, beyond

    def _pass_on_manners(self, beyond: Readings, stubs: list[Stub | None]) -> None:
        for position, stub in enumerate(stubs):
            if stub:
                manner, base = stub.cpu.arrival(stub.target, int(beyond.manner[position]))
                beyond.manner[position] = manner
                beyond.base[position] = base if beyond.base[position] != NONE else NONE

    def may_be_unknown(self, landings: Ints) -> Mask:
        """Whether code that no input brought, and that was not understood, could be a stub of another kind."""
        output = self._output
        outputs = output.sections_at(landings)
        in_code: Mask = at(output.flags, outputs, 0) & c.SHF_EXECINSTR != 0
        if not self._relocator.cpu:
            return in_code
        is_table = ints("plt" in section.name for section in output.sections).astype(bool)
        # Where one table is understood, the linker's others are of the same make.
        unknown = np.where(is_table[outputs], not self.tables, self.may_have_veneers)
        return in_code & (unknown | np.isin(landings, self._lacking_a_base))

    def stub_at(self, address: int, base: int = NONE) -> Stub | None:
        key, cpu = (address, (self._reader.base or self._image.plt_got) if base == NONE else base), self._relocator.cpu
        if cpu and key not in self._known:
            stub = self._known[key] = self._followed(cpu, *key)
            if stub and self._relocator.base_reach and base == NONE and self._reader.base is None:
                other = self._followed(cpu, address, key[1] + 8)
                if not other or other.address != stub.address:
                    self._known[key] = None
                    self._lacking_a_base.append(address)
        return self._known.get(key)

    def _followed(self, cpu: type[Cpu], address: int, base: int) -> Stub | None:
        return cpu(self._output, address, base, moves=self._image.moves, lacking=self._lacking).follow()

    @cached_property
    def _lacking(self) -> frozenset[str]:
        sections = self._inputs.select(self._inputs.type == self._relocator.attributes)
        # An object that says nothing may be for any processor.
        says_all = len(sections) >= np.count_nonzero(~self._inputs.is_ir)
        return self._relocator.lacking(list({one.data for one in sections}) if says_all else [])

    def lacks_a_landing_pad(self, address: int) -> bool:
        """Whether the output is marked so that an indirect branch may not arrive there."""
        return self._is_guarded and not self._output.read_at(address, 4).startswith(self._relocator.landing_pads)

    def _faults_of(self, addresses: Ints, stubs: list[Stub | None], slots: Ints) -> list[tuple[Verdict, str]]:
        image = self._image
        words = image.load(slots)
        indices = np.where(words.kind == Dynamic.JUMP_SLOT, at(image.lazy_index, words.entry, NONE), NONE).tolist()
        stored = image.stored(slots) & self._reader.wrap
        firsts = self._relocator.first_targets(stored, ints(indices), dynamic_tags(image.elf)).tolist()
        for address, stub, index, first in zip(addresses.tolist(), stubs, indices, firsts, strict=True):
            if stub and address not in self._faults:
                self._faults[address] = self._fault_of(stub, index if stub.through_slot else NONE, first)
        return [self._faults.get(address, _NO_FAULT) for address in addresses.tolist()]

    def _fault_of(self, stub: Stub, lazy_index: int, first_target: int) -> tuple[Verdict, str]:
        if stub.problem:
            return Verdict.WRONG_STUB, stub.problem
        if not stub.moves:
            return Verdict.WRONG_STUB, "that is right only if the file is loaded at address 0"
        if lazy_index != NONE and (problem := self._first_call(stub, lazy_index, first_target)):
            return Verdict.WRONG_LAZY_BINDING, problem
        arrival = first_target if stub.through_slot else stub.address
        if stub.cpu.is_indirect and (lazy_index != NONE or not stub.through_slot) and self.lacks_a_landing_pad(arrival):
            return Verdict.NO_LANDING_PAD, f"the output is marked for landing pads, and {arrival:#x} has none"
        return _NO_FAULT

    def _first_call(self, stub: Stub, lazy_index: int, first_target: int) -> str:
        if self._is_prelinked:
            return "word 1 of DT_PLTGOT is not 0, so the loader takes the slots for prelinked and overwrites them"
        self._first_targets.add(first_target)
        bound = stub.cpu.bound_by_first_call(stub.address, first_target, self._image.plt_got)
        if isinstance(bound, str):
            return bound
        return "" if bound == lazy_index else "the first call through that stub makes the loader bind another slot"

    @cached_property
    def _is_prelinked(self) -> bool:
        return any(self._output.read_at(self._image.plt_got + self._output.elf.word_size, self._output.elf.word_size))
