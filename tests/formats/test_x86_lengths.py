"""Instructions that are newer than capstone, against objdump."""

import re

from conformance.formats.code.disassembly import UNKNOWN, disassemble
from conformance.formats.elf import Elf

NEW = """serialize; xsusldtrk; uiret; senduipi %rax; hreset $1; enqcmd 8(%rax),%rbx; aadd %eax,(%rbx,%rcx,4); wrmsrns
ldtilecfg (%rax); tdpbf16ps %tmm1,%tmm2,%tmm3; tileloadd 0x1000(%rax,%rbx),%tmm1; cmpbexadd %eax,%ebx,4(%rip)
vaddph 64(%rax),%zmm1,%zmm2; vcmpph $1,%zmm1,%zmm2,%k1; vsha512msg1 %xmm1,%ymm2; vsm3rnds2 $3,(%rax),%xmm1,%xmm2
{vex} vpdpbusd %ymm1,%ymm2,%ymm3; vminmaxps $2,0(,%rax,8),%zmm1,%zmm2; urdmsr $5,%rax; uwrmsr %rax,$7
mov %r16,%r17; mov $0x1122334455667788,%r31; addl $0x12345,8(%r20,%r21,2); movzbl (%r16),%eax; imul %r16,%rax
add %r16,%r17,%r18; add $1,%rax,%rbx; add $0x1234,%ax,%bx; add $0x12345,(%r16),%ebx; shl $3,%rax,%rbx
ctestbl {dfv=cf} $0x12345,%eax; ctestbb {dfv=cf} $1,%al; neg %rax,%rbx; push2 %rax,%rbx; shld $1,%rax,%rbx,%rcx"""


def test_lengths_agree_with_objdump(workshop):
    path = workshop.assemble(NEW)
    listed = re.findall(r"(?m)^ +([\da-f]+):\t", workshop.binutil("objdump", "-d", "--no-show-raw-insn", path))
    elf = Elf.open(path)
    listing = disassemble(elf, elf.data(elf.section(".text")), 0)
    assert (listing.problem, [one.address for one in listing.instructions]) == ("", [int(at, 16) for at in listed])
    assert sum(one.mnemonic == UNKNOWN for one in listing.instructions) > 20
