"""Follows branches through PLT entries, thunks and veneers."""

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Relocator, Stub
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, signed
from conformance.linkmodel.image.image import Form, Image
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.proof.reader import Reader
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.verdict import Verdict

MOST_HOPS = 4


class Stubs:
    def __init__(self, output: Output, image: Image, relocator: Relocator, reader: Reader) -> None:
        self._output, self._image, self._relocator, self._reader = output, image, relocator, reader
        self._known: dict[tuple[int, int], Stub | None] = {}
        self.tables: set[int] = set()
        """The output sections in which a jump through a slot was understood."""

    def landings(self, read: Readings) -> Ints:
        """The addresses that some readings lead to."""
        return (read.whole - read.addend if self._relocator.addend_outside else read.whole) & self._reader.wrap

    def follow(self, read: Readings) -> tuple[Ints, Readings]:
        """The positions of the readings that lead to a stub, and what they mean beyond it."""
        output = self._output
        direct = (read.form == Form.LINKED) | ((read.form == Form.CONSTANT) & (not self._image.moves))
        landings = self.landings(read)
        in_code = at(output.flags, output.sections_at(landings), 0) & c.SHF_EXECINSTR != 0
        asked = np.flatnonzero(direct & read.complete & in_code)
        addresses, which = np.unique(landings[asked], return_inverse=True)
        stubs = [self._stub_at(address) for address in addresses.tolist()]
        found = ints(stub is not None for stub in stubs).astype(bool)
        asked, which = asked[found[which]], which[found[which]]
        ends = ints(signed(stub.address) if stub else 0 for stub in stubs)
        through_slot = ints(bool(stub and stub.through_slot) for stub in stubs).astype(bool)
        self.tables.update(output.sections_at(addresses[through_slot]).tolist())
        beyond = read[asked]
        beyond.value, beyond.form[:], beyond.covers[:], beyond.rounding[:] = ends[which], Form.LINKED, -1, 0
        beyond.whole = beyond.value.copy()
        slotted = np.flatnonzero(through_slot[which])
        self._reader.load_addresses(beyond, slotted, beyond.value[slotted])
        if self._relocator.addend_outside:
            beyond.addend[:] = 0
        beyond.verdict[self._binds_another(stubs, ends)[which] & (beyond.verdict == 0)] = Verdict.WRONG_LAZY_BINDING
        return asked, beyond

    def may_be_unknown(self, landings: Ints) -> Mask:
        """Whether code that no input brought, and that was not understood, could be a stub of another kind."""
        output, beyond = self._output, self._relocator.veneers_beyond
        outputs = output.sections_at(landings)
        in_code: Mask = at(output.flags, outputs, 0) & c.SHF_EXECINSTR != 0
        if not self._relocator.follow_stub:
            return in_code
        low, high = self._image.extent
        is_table = ints("plt" in section.name for section in output.sections).astype(bool)
        unknown = np.where(
            is_table[outputs], ~np.isin(outputs, list(self.tables)), beyond is not None and high - low > beyond
        )
        return in_code & unknown

    def _stub_at(self, address: int) -> Stub | None:
        key, follow = (address, self._reader.base or self._image.plt_got), self._relocator.follow_stub
        if key not in self._known:
            self._known[key] = follow(self._output, *key) if follow else None
        return self._known[key]

    def _binds_another(self, stubs: list[Stub | None], slots: Ints) -> Mask:
        """Whether the first call through each stub makes the loader fill another slot."""
        image, lazy_index = self._image, self._relocator.lazy_index
        words = image.load(slots)
        wanted = np.where(words.symbol >= 0, at(image.lazy_index, words.entry, NONE), NONE).tolist()
        wrong = np.zeros(len(stubs), bool)
        for position, (stub, index, first) in enumerate(zip(stubs, wanted, image.stored(slots).tolist(), strict=True)):
            if stub and stub.through_slot and lazy_index and index != NONE:
                wrong[position] = lazy_index(self._output, stub, first & self._reader.wrap, image.plt_got) not in (
                    index,
                    None,
                )
        return wrong
