"""What the proof says of one relocation."""

from enum import IntEnum, auto


class Verdict(IntEnum):
    PROVED = 0

    FREE = auto()
    """Any value is right, as for a hint or a call of an undefined weak function. It is not counted."""

    SOURCE_NOT_FOUND = auto()
    TARGET_NOT_FOUND = auto()
    GUESSED = auto()
    UNKNOWN_TYPE = auto()
    UNSPECIFIED = auto()
    UNKNOWN_CODE = auto()
    UNKNOWN_STUB = auto()
    UNKNOWN_BASE = auto()
    UNKNOWN_DEFINITION = auto()
    UNKNOWN_VALUE = auto()
    HALF_AN_ADDRESS = auto()
    LOW_BITS = auto()
    LONE_USE = auto()
    DISCARDED_TARGET = auto()
    IN_DOUBT = auto()

    WRONG_ADDRESS = auto()
    """From here on, the relocation is refuted."""
    WRONG_BYTES = auto()
    WRONG_ELEMENT = auto()
    MERGED_UNEQUAL = auto()
    MISALIGNED_ELEMENT = auto()
    WRONG_REWRITE = auto()
    WRONG_SLOT = auto()
    NOT_REBASED = auto()
    TRUNCATED = auto()
    WRONG_SYMBOL = auto()
    WRONG_VERSION = auto()
    NOT_INTERPOSABLE = auto()
    WRONG_STUB = auto()
    WRONG_LAZY_BINDING = auto()
    NO_LANDING_PAD = auto()
    WRONG_COPY = auto()
    NOT_CANONICAL = auto()
    RESOLVER_ITSELF = auto()
    NOT_ZERO = auto()
    NO_TOMBSTONE = auto()
    NOT_WRITTEN = auto()
    FDE_LOST = auto()

    @property
    def slug(self) -> str:
        return self.name.lower().replace("_", "-")


REFUTED = Verdict.WRONG_ADDRESS
"""The lowest verdict that accuses."""

REASONS = {
    Verdict.SOURCE_NOT_FOUND: "their section was not found in the output",
    Verdict.TARGET_NOT_FOUND: "their target was not found in the output",
    Verdict.GUESSED: "they rest on a placement that is only a guess",
    Verdict.UNKNOWN_TYPE: "their type is not known",
    Verdict.UNSPECIFIED: "the ABI gives such a use of their type no one meaning",
    Verdict.UNKNOWN_CODE: "they were rewritten into instructions that are not known",
    Verdict.UNKNOWN_STUB: "they lead to a stub that cannot be followed",
    Verdict.UNKNOWN_BASE: "nothing shows the base that they count from",
    Verdict.UNKNOWN_DEFINITION: "the definition that they reach is not known",
    Verdict.UNKNOWN_VALUE: "the value that a script gives their symbol is not confirmed",
    Verdict.HALF_AN_ADDRESS: "they hold a part of an address whose other part was not found",
    Verdict.LOW_BITS: "they hold only the low bits of their value, which the ABI does not forbid",
    Verdict.LONE_USE: "nothing else shows where the linker put their symbol",
    Verdict.DISCARDED_TARGET: "their target is discarded",
    Verdict.IN_DOUBT: "a doubt covers them",
}
