"""What the bytes at a site are."""

import functools
from typing import NamedTuple

from conformance.arch.jumplabel import Branch, Form, SiteEncoding
from conformance.base.discovery import declared_in_each
from conformance.formats.code.disassembly import code_is_big_endian
from conformance.formats.elf import Elf
from conformance.formats.jumplabel.layouts import DYNAMIC_FLAG, STATIC_KEYS, Layout

LONGEST_SITE = 6
_TEST_EAX = Branch(0xA9, ((0, 32, 8),), bias=5)
_SHORT_JUMP, _PADDING = 0xEB, b"\x90\x90\x90"


class Site(NamedTuple):
    form: Form
    jumps: bool
    distance: int | None
    """The one that the bytes hold. None for a plain NOP."""
    placeholder: bool = False
    """The bytes are the form's placeholder, though they are decoded as what they would do."""


@functools.cache
def site_encodings() -> dict[int, SiteEncoding]:
    """By e_machine."""
    return {found.machine: found for found in declared_in_each("conformance.arch", "jumplabel", SiteEncoding)}


class SiteDecoder:
    def __init__(self, elf: Elf, layout: Layout) -> None:
        self.encoding = encoding = site_encodings()[elf.machine]
        self.forms = encoding.forms
        if encoding.follows_data_order and code_is_big_endian(elf):
            self.forms = (self.forms[0]._replace(order="big"),)
        if not layout.of_linux:
            self.forms = (self.forms[0]._replace(kernel_reach=None, placeholder=None),)
        if layout is DYNAMIC_FLAG and encoding.breakpoint:
            self.forms = (self.forms[0]._replace(nop=_TEST_EAX),)
        self._pads_short_jumps = layout is STATIC_KEYS and bool(encoding.breakpoint)
        self._known: dict[bytes, Site | None] = {}

    def decode(self, data: bytes) -> Site | None:
        """The form with which `data` begins, if any."""
        if data not in self._known:
            self._known[data] = next(filter(None, (self._as(form, data) for form in self.forms)), None)
        return self._known[data]

    def _as(self, form: Form, data: bytes) -> Site | None:
        if len(data) < form.size:
            return None
        instruction = int.from_bytes(data[: form.size], form.order)
        if instruction == form.nop or instruction in form.other_nops:
            return Site(form, False, None)
        for jumps, kind in ((True, form.jump), (False, form.nop)):
            if isinstance(kind, Branch) and (distance := kind.decode(instruction)) is not None:
                return Site(form, jumps, distance, instruction == form.placeholder)
        # Early releases of static-keys let the assembler choose the jump, and made room with three NOPs.
        if self._pads_short_jumps and data[0] == _SHORT_JUMP and data[2:5] == _PADDING:
            return Site(form, True, 2 + int.from_bytes(data[1:2], signed=True))
        return None
