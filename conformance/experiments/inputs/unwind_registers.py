"""Made-up register blocks, each aimed at one way to misread a perf sample."""

from typing import NamedTuple

from conformance.arch.unwind import ABI_32, ABI_64
from conformance.base.constants import EM_386, EM_AARCH64, EM_X86_64
from conformance.model.sampling import RegisterBlock


class RegisterCase(NamedTuple):
    name: str
    rule: str
    block: RegisterBlock
    earlier: tuple[RegisterBlock, ...] = ()
    fresh: bool = False
    """The block is the very first thing that the session sees."""


_MAPPED = "unwind.sampled-registers-map-to-dwarf"
_UNKNOWN = "unwind.unsampled-registers-are-unknown"
_INDEPENDENT = "unwind.register-mapping-follows-each-sample"
_SHORT = "unwind.short-register-block-refused"

_GENERAL = RegisterBlock(EM_X86_64, ABI_64, 0xFF01FF)
_PERF_RECORD = RegisterBlock(EM_X86_64, ABI_64, 0xFF0FFF)
_FEW = RegisterBlock(EM_X86_64, ABI_64, 0xFF01C0)
_I386 = RegisterBlock(EM_386, ABI_32, 0x1FF)
_AARCH64 = RegisterBlock(EM_AARCH64, ABI_64, 0x1FFFFFFFF)
_AARCH64_FEW = RegisterBlock(EM_AARCH64, ABI_64, 0x1E0000000)

REGISTER_CASES = (
    RegisterCase("x86-64 general registers", _MAPPED, _GENERAL),
    RegisterCase("x86-64 mask of perf record", _MAPPED, _PERF_RECORD),
    RegisterCase("x86-64 first sample of a session", _MAPPED, _GENERAL, fresh=True),
    RegisterCase("x86-64 32-bit task", _MAPPED, _GENERAL._replace(abi=ABI_32)),
    RegisterCase("x86-64 subset", _MAPPED, _FEW),
    RegisterCase("x86-64 registers left out", _UNKNOWN, _FEW),
    RegisterCase("x86-64 after another mask", _INDEPENDENT, _GENERAL, (_FEW,)),
    RegisterCase("x86-64 after a 32-bit task", _INDEPENDENT, _GENERAL, (_GENERAL._replace(abi=ABI_32),)),
    RegisterCase("x86-64 one value short", _SHORT, _GENERAL._replace(missing=1)),
    RegisterCase("i386 general registers", _MAPPED, _I386),
    RegisterCase("i386 mask of perf record", _MAPPED, _I386._replace(mask=0xFFFF)),
    RegisterCase("aarch64 all registers", _MAPPED, _AARCH64),
    RegisterCase("aarch64 subset", _MAPPED, _AARCH64_FEW),
    RegisterCase("aarch64 registers left out", _UNKNOWN, _AARCH64_FEW),
    RegisterCase("aarch64 after another mask", _INDEPENDENT, _AARCH64, (_AARCH64_FEW,)),
    RegisterCase("aarch64 one value short", _SHORT, _AARCH64._replace(missing=1)),
)
