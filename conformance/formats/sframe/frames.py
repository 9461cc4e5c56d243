"""What the words of a row mean."""

from typing import NamedTuple

from conformance.arch import Architecture
from conformance.formats.sframe import layout
from conformance.formats.sframe.layout import Abi, Header, Undecodable


class Recovery(NamedTuple):
    """A value is `base + offset`, or with `load` the word at that address."""

    base: int | None
    """A DWARF register number, or None for the CFA."""
    offset: int
    load: bool = False

    def describe(self, architecture: Architecture) -> str:
        base = "cfa" if self.base is None else architecture.register_name(self.base)
        if self.load:
            return f"[{base}{self.offset:+}]"
        return f"{base}{self.offset:+}" if self.offset else base


class Frame(NamedTuple):
    """How to step to the caller. Its stack pointer is the CFA, less 160 on s390x."""

    cfa: Recovery | None
    """None in an outermost frame."""
    ra: Recovery | None = None
    """None while the return address is still in its register. The header's fixed offset is already applied."""
    fp: Recovery | None = None
    """None while the frame pointer has the caller's value."""
    ra_signed: bool = False

    @property
    def outermost(self) -> bool:
        return self.cfa is None

    def describe(self, architecture: Architecture) -> str:
        rules = {"CFA": self.cfa, "RA": self.ra, "FP": self.fp}
        parts = [f"{name} {rule.describe(architecture)}" for name, rule in rules.items() if rule]
        return ", ".join(parts + ["signed"] * self.ra_signed) or "an outermost frame"


OUTERMOST = Frame(None)


def words_of(body: bytes, abi: Abi, signed: bool = True) -> list[int]:
    """`body` is a row without its offset: the info byte, then the words."""
    size = 1 << (body[0] >> 5 & 3)
    return [int.from_bytes(body[at : at + size], abi.order, signed=signed) for at in range(1, len(body), size)]


def control_words(body: bytes, abi: Abi) -> list[int]:
    """Of a flexible row. A zero stands alone; any other is followed by its offset."""
    words = iter(words_of(body, abi, signed=False))
    controls = []
    for control in words:
        controls.append(control)
        if control:
            next(words, None)
    return controls


class FrameDecoder(dict[bytes, Frame]):
    """Row bodies to frames. A table has few different ones, so each is decoded once."""

    def __init__(self, header: Header, abi: Abi, flexible: bool) -> None:
        self._header = header
        self._abi = abi
        self._flexible = flexible

    def __missing__(self, body: bytes) -> Frame:
        if body[0] >> 5 & 3 == 3:
            raise Undecodable("a row has word size 3, where 0, 1 and 2 are defined", 0, "width")
        frame = self[body] = self._decode(body)
        return frame

    def _decode(self, body: bytes) -> Frame:
        header, words = self._header, words_of(body, self._abi)
        if not words:
            if header.version == 1:
                raise Undecodable("a row has no words, which means nothing in version 1", 0, "words")
            return OUTERMOST
        cfa, ra, fp = self._flexible_rules(body, words) if self._flexible else self._default_rules(body[0], words)
        if self._abi is layout.S390X:
            cfa = cfa._replace(offset=cfa.offset * layout.S390X_CFA_SCALE + layout.S390X_CFA_BIAS)
        ra = ra or self._slot(header.fixed_ra_offset or None)
        fp = fp or self._slot(header.fixed_fp_offset or None)
        return Frame(cfa, ra, fp, bool(body[0] & layout.RA_SIGNED))

    def _default_rules(self, info: int, words: list[int]) -> tuple[Recovery, Recovery | None, Recovery | None]:
        abi = self._abi
        most = 2 if abi.fixed_ra_offset else 3
        if len(words) > most:
            raise Undecodable(f"a row has {len(words)} words, but {abi.name} defines at most {most}", 0, "words")
        registers = abi.architecture.frame_registers
        cfa = Recovery(registers.sp if info & layout.CFA_FROM_SP else registers.fp, words[0])
        slots: list[int | None] = [None, *words[1:]] if abi.fixed_ra_offset else [*words[1:]]
        ra, fp = [*slots, None, None][:2]
        if abi is layout.S390X:
            return cfa, self._s390x_slot(ra or None), self._s390x_slot(fp)
        return cfa, self._slot(ra), self._slot(fp)

    def _slot(self, offset: int | None) -> Recovery | None:
        return None if offset is None else Recovery(None, offset, True)

    def _s390x_slot(self, word: int | None) -> Recovery | None:
        if word is None or not word & 1:
            return self._slot(word)
        if self._header.version != 2:
            raise Undecodable(f"a row has the odd slot {word}; only version 2 names a register that way", 0, "words")
        return Recovery(word >> 1, 0)

    def _flexible_rules(self, body: bytes, words: list[int]) -> tuple[Recovery, Recovery | None, Recovery | None]:
        controls = words_of(body, self._abi, signed=False)
        rules: list[Recovery | None] = []
        at = 0
        while at < len(words):
            control = controls[at]
            if control and at + 1 == len(words):
                raise Undecodable("a flexible row ends between a control word and its offset", 0, "words")
            base = control >> layout.REGISTER_SHIFT if control & layout.FROM_REGISTER else None
            rules.append(Recovery(base, words[at + 1], bool(control & layout.LOAD)) if control else None)
            at += 2 if control else 1
        if len(rules) > 3:
            raise Undecodable("a flexible row has words left over after its CFA, RA and FP rules", 0, "words")
        cfa, ra, fp = [*rules, None, None][:3]
        if cfa is None or cfa.base is None:
            raise Undecodable("a flexible row does not base its CFA on a register", 0, "words")
        return cfa, ra, fp
