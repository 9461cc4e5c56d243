"""Each rewrite that linkers make, as the old instructions, the new ones and their meaning."""

import functools
import subprocess

import pytest

from conformance.arch import targets
from conformance.arch.relocations import Access, Meaning, Origin, Site, Wrong, relocators_for
from conformance.formats.elf import Elf
from tests.support import pinned

AT = 0x10000
TARGETS = targets() | {"x32": targets()["x86_64"]._replace(word_size=4, triple="x86_64-linux-gnux32")}
FEATURES = {"ppc64le": "-mcpu=pwr10", "riscv32": "-mattr=+c", "riscv64": "-mattr=-c"}
ADDRESS, CALL, OFFSET, SLOT = Access.ADDRESS, Access.CALL, Access.TP_OFFSET, Access.GOT_TP_OFFSET
WRONG = None
LARGE_GD = "lea 0(%rip), %rdi; movabs $0, %rax; add %r15, %rax; call *%rax"
LARGE_LE = "mov %fs:0, %rax; lea -8(%rax), %rax; {disp8} nopw 0(%rax,%rax)"
APX_ADD = "add 0(%rip), %r17, %r18"
TOC_LOAD = [("GOT16_HA", "addis 3, 2, 0"), ("GOT16_LO_DS", "ld 4, 0(3)")]
POWER_IE = [("GOT_TPREL16_HA", "addis 3, 2, 0"), ("GOT_TPREL16_LO_DS", "ld 3, 0(3)"), ("TLS", "add 4, 3, 13")]
POWER_GD = [("GOT_TLSGD16_HA", "addis 3, 2, 0"), ("GOT_TLSGD16_LO", "addi 3, 3, 0"), ("TLSGD", "bl .; nop")]
PAGE_AND_OFFSET = [("PCALA_HI20", "pcalau12i $a1, 0"), ("PCALA_LO12", "addi.d $a1, $a1, 0")]
PAGE_AND_SLOT = [("GOT_PC_HI20", "pcalau12i $a1, 1"), ("GOT_PC_LO12", "ld.d $a1, $a1, 0")]
LOONG_IE = [("TLS_IE_PC_HI20", "pcalau12i $a1, 0"), ("TLS_IE_PC_LO12", "ld.d $a1, $a1, 0")]
LOONG_DESCRIPTOR = [
    ("TLS_DESC_PC_HI20", "pcalau12i $a0, 0"),
    ("TLS_DESC_PC_LO12", "addi.d $a0, $a0, 0"),
    ("TLS_DESC_LD", "ld.d $ra, $a0, 0"),
    ("TLS_DESC_CALL", "jirl $ra, $ra, 0"),
]
LOONG_CALL = [("CALL36", "pcaddu18i $ra, 0; jirl $ra, $ra, 0")]
RISCV_DESCRIPTOR = [
    ("TLSDESC_HI20", "auipc a1, 0"),
    ("TLSDESC_LOAD_LO12", "ld a2, 0(a1)"),
    ("TLSDESC_ADD_LO12", "addi a0, a1, 0"),
    ("TLSDESC_CALL", "jalr t0, 0(a2)"),
]
RISCV_CALL = [("CALL_PLT", ".option norvc; auipc ra, 0; jalr ra, 0(ra)")]
REWRITES = [
    ("x86_64", [("TLSGD", LARGE_GD)], [LARGE_LE], (OFFSET, -8)),
    ("x86_64", [("TLSGD", LARGE_GD)], [LARGE_LE.replace("(%rax), %rax", "(%rbx), %rax")], WRONG),
    ("x86_64", [("CODE_4_GOTPCRELX", "mov 0(%rip), %r17")], ["lea 8(%rip), %r17"], (ADDRESS, AT + 16)),
    ("x86_64", [("CODE_4_GOTPCRELX", "mov 0(%rip), %r17")], ["lea 8(%rip), %r18"], WRONG),
    ("x86_64", [("CODE_6_GOTTPOFF", APX_ADD)], ["add $-4096, %r17, %r18"], (OFFSET, -4096)),
    ("x86_64", [("CODE_6_GOTTPOFF", "add %r8, 0(%rip), %r9")], ["add $-4096, %r8, %r9"], (OFFSET, -4096)),
    ("x86_64", [("CODE_6_GOTTPOFF", APX_ADD)], ["add $-4096, %r17, %r19"], WRONG),
    ("x86_64", [("CODE_6_GOTTPOFF", APX_ADD)], ["add $-4096, %r25, %r18"], WRONG),
    ("x86_64", [("CODE_6_GOTTPOFF", "{nf} " + APX_ADD)], ["add $-4096, %r17, %r18"], WRONG),
    ("x32", [("GOTTPOFF", "add 0(%rip), %r9d")], ["add $-4096, %r9d"], (OFFSET, -4096)),
    ("x32", [("GOTTPOFF", "add 0(%rip), %r9d")], ["mov $-4096, %r9d; .fill 1"], WRONG),
    ("s390x", [("GOTENT", "lgrl %r3, .")], ["larl %r3, .+32"], (ADDRESS, AT + 32)),
    ("s390x", [("GOTENT", "lgrl %r3, .")], ["larl %r4, .+32"], WRONG),
    ("s390x", [("TLS_GDCALL", "brasl %r14, .")], ["brcl 0, ."], (Access.SEQUENCE, OFFSET)),
    ("s390x", [("TLS_GDCALL", "brasl %r14, .")], ["lg %r2, 0(%r2,%r12)"], (Access.SEQUENCE, SLOT)),
    ("s390x", [("TLS_GDCALL", "brasl %r14, .")], ["lg %r3, 0(%r2,%r12)"], WRONG),
    ("ppc64le", TOC_LOAD, ["nop", "addi 4, 2, -16"], (ADDRESS, -16)),
    ("ppc64le", TOC_LOAD, ["nop", "ld 4, -16(2)"], (Access.GOT, -16)),
    ("ppc64le", TOC_LOAD, ["nop", "ld 4, -16(3)"], WRONG),
    ("ppc64le", POWER_IE, ["nop", "addis 3, 13, 1", "addi 4, 3, 8"], (OFFSET, 0x10008)),
    ("ppc64le", POWER_IE, ["nop", "addis 3, 13, 1", "addi 5, 3, 8"], WRONG),
    ("ppc64le", POWER_GD, ["nop", "addis 3, 13, 0", "nop; addi 3, 3, 8"], (OFFSET, 8)),
    ("ppc64le", POWER_GD, ["nop", "addis 3, 13, 0", "bl .; nop"], WRONG),
    ("ppc64le", [("GOT_PCREL34", "pld 3, 0(0), 1")], ["paddi 3, 0, 64, 1"], (ADDRESS, AT + 64)),
    ("ppc64le", [("GOT_PCREL34", "pld 3, 0(0), 1")], ["paddi 4, 0, 64, 1"], WRONG),
    ("loongarch64", PAGE_AND_OFFSET, ["pcaddi $a1, 4", ""], (ADDRESS, AT + 16)),
    ("loongarch64", PAGE_AND_OFFSET, ["pcaddi $a2, 4", ""], WRONG),
    ("loongarch64", PAGE_AND_SLOT, ["pcalau12i $a1, 1", "addi.d $a1, $a1, -8"], (ADDRESS, AT + 0xFF8)),
    ("loongarch64", PAGE_AND_SLOT, ["pcaddi $a1, 4", "nop"], (ADDRESS, AT + 16)),
    ("loongarch64", LOONG_IE, ["", "ori $a1, $zero, 8"], (OFFSET, 8)),
    ("loongarch64", LOONG_IE, ["", "ori $a1, $a1, 8"], WRONG),
    ("loongarch64", LOONG_DESCRIPTOR, ["nop", "nop", "lu12i.w $a0, 1", "ori $a0, $a0, 8"], (OFFSET, 0x1008)),
    ("loongarch64", LOONG_DESCRIPTOR, ["nop", "nop", "lu12i.w $a0, 1", "jirl $ra, $ra, 0"], WRONG),
    ("loongarch64", LOONG_CALL, ["bl 64"], (CALL, AT + 64)),
    ("loongarch64", LOONG_CALL, ["b 64"], WRONG),
    ("loongarch64", LOONG_CALL, ["jirl $ra, $zero, 0"], (CALL, 0)),
    ("loongarch64", [("B26", "bl 0")], ["jirl $ra, $zero, 0"], (CALL, 0)),
    ("loongarch64", [("B26", "bl 0")], ["jirl $zero, $zero, 0"], WRONG),
    ("riscv32", RISCV_CALL, ["c.jal .+64"], (CALL, AT + 64)),
    ("riscv32", RISCV_CALL, ["c.j .+64"], WRONG),
    ("riscv64", RISCV_DESCRIPTOR, ["", "", "lui a0, 1", "addi a0, a0, 8"], (OFFSET, 0x1008)),
    ("riscv64", RISCV_DESCRIPTOR, ["auipc a1, 0", "nop", "lui a0, 0", "li a0, 64"], (OFFSET, 64)),
    ("riscv64", RISCV_DESCRIPTOR, ["nop", "nop", "auipc a0, 1", "ld a0, 8(a0)"], (SLOT, AT + 0x1010)),
    ("riscv64", RISCV_DESCRIPTOR, ["auipc s1, 0", "nop", "nop", "li a0, 64"], WRONG),
    ("riscv64", RISCV_DESCRIPTOR, ["nop", "nop", "lui a0, 0", "jalr t0, 0(a2)"], WRONG),
    ("arm", [("CALL", "bl .")], ["nop"], (CALL, 0)),
]


@functools.cache
def assembled(target, source):
    command = [*pinned("llvm-mc-22").split(), f"-triple={TARGETS[target].llvm_triple}", "-o", "-"]
    command += [FEATURES[target]] if target in FEATURES else []
    source = ".arch armv7-a\n" * (target == "arm") + source.replace("; ", "\n")
    elf = Elf(subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout)
    return elf.read(elf.section(".text").offset, elf.section(".text").size)


def site(relocator, name, old, new, address):
    [number] = [
        number for number, one in relocator.types.items() if one.name.split("_", 2)[2].removeprefix("64_") == name
    ]
    kind = relocator.types[number]
    lead = min(kind.window[0], old.find(bytes(4))) if kind.window and kind.window[0] else 0
    places = {"lead": lead, "address": address, "partner": 0 if kind.origin is Origin.PARTNER else -1, "addend": 0}
    return Site(type=number, kind=kind, old=old, new=new, changed=old != new, access=kind.access, **places)


@pytest.mark.parametrize(("target", "before", "after", "meaning"), REWRITES, ids=lambda one: str(one)[:40])
def test_a_rewrite_has_its_meaning(target, before, after, meaning):
    relocator, sites, address = relocators_for(TARGETS[target].machine)[TARGETS[target].word_size], [], AT
    for (name, old), new in zip(before, after, strict=True):
        sites.append(site(relocator, name, assembled(target, old), assembled(target, new), address))
        address += len(sites[-1].new)
    found = relocator.reread(sites, None)
    assert any(isinstance(one, Wrong) for one in found) == (meaning is WRONG)
    if meaning is not WRONG:
        assert meaning in [(one.access, one.value) for one in found if isinstance(one, Meaning)]
