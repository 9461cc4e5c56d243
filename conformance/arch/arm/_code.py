"""What the instructions that Arm linkers write in the place of others do."""

from conformance.arch.arm._fields import (
    STAYS_THUMB,
    THUMB_BRANCH,
    THUMB_BRANCH19,
    arm_destination,
    is_arm_blx,
    thumb_destination,
)
from conformance.arch.relocations import OTHER_KIND, UNCHANGED, Access, Meaning, Origin, Rereading, Site
from conformance.arch.stubs import Memory

CALL, THM_CALL, V4BX, THM_JUMP19 = 28, 10, 40, 51
OLD_CALLS = (1, 27)
_ARM_NOPS = (0x01A00000, 0x0320F000)
_THUMB_NOPS = (0x8000F3AF, 0xBF00E000, 0x46C0E000, 0xBF00BF00, 0x46C046C0)
_WIDE = 0xD000F800
"""The bits that tell the wide Thumb branches apart."""
_B, _B_IF, _BL, _BLX = 0x9000F000, 0x8000F000, 0xD000F000, 0xC000F000


def _word(code: bytes) -> int:
    return int.from_bytes(code, "little")


def reread(site: Site, memory: Memory) -> Rereading:
    """BL may become BLX or back, which the field's reading follows. The call of an undefined weak symbol may go."""
    old, new, is_thumb = _word(site.old), _word(site.new), site.kind.bias == 4
    if site.type == V4BX:
        return UNCHANGED if new == old & 0xF000000F | 0x01A0F000 or new >> 24 == old >> 28 << 4 | 0xA else OTHER_KIND
    if site.access not in (Access.BRANCH, Access.CALL):
        return OTHER_KIND
    if is_thumb and site.type == THM_CALL and (old ^ new) & ~THUMB_BRANCH.mask == STAYS_THUMB:
        return UNCHANGED if new & STAYS_THUMB or not new & 1 << 16 else OTHER_KIND
    if site.type in (CALL, *OLD_CALLS) and all(one >> 24 == 0xEB or is_arm_blx(one) for one in (old, new)):
        return UNCHANGED
    if new in _THUMB_NOPS if is_thumb else new & 0x0FFFFFFF in _ARM_NOPS:
        return Meaning(site.access)
    if site.type == THM_JUMP19 and (target := _by_veneer(memory, site.address, old)) is not None:
        return Meaning(site.access, target, Origin.PLACE)
    return OTHER_KIND


def _wide_jump(memory: Memory, address: int) -> int | None:
    word = _word(memory.read_at(address, 4))
    return thumb_destination(word, address) + 4 if word & _WIDE == _B else None


def _by_veneer(memory: Memory, address: int, old: int) -> int | None:
    """Where a conditional branch leads that jumps to a veneer, which tests the condition and else comes back."""
    if (veneer := _wide_jump(memory, address)) is None:
        return None
    tests = _word(memory.read_at(veneer - 1, 2)) == 0xD001 | (old >> 6 & 15) << 8
    return _wide_jump(memory, veneer + 5) if tests and _wide_jump(memory, veneer + 1) == address + 5 else None


def patched(memory: Memory, address: int, old: bytes) -> bool:
    """For an erratum of the Cortex-A8, a branch that straddles two pages goes by way of a veneer."""
    was, now = _word(old), _word(memory.read_at(address, 4))
    if address & 0xFFF != 0xFFE or was & _WIDE not in (_B, _B_IF, _BL, _BLX):
        return False
    wanted, veneer = thumb_destination(was, address) + 4, thumb_destination(now, address) + 4
    if was & _WIDE == _B_IF:
        wanted, veneer = (address + THUMB_BRANCH19.decode(one) + 5 for one in (was, now))
        if now & _WIDE == _B:
            return bool(_by_veneer(memory, address, was) == wanted)
    if (was ^ now) & ~(THUMB_BRANCH19 if was & _WIDE == _B_IF else THUMB_BRANCH).mask:
        return False
    if was & _WIDE == _BLX:
        word = _word(memory.read_at(veneer, 4))
        return word >> 24 == 0xEA and arm_destination(word, veneer) + 8 == wanted
    return bool(_wide_jump(memory, veneer - 1) == wanted)
