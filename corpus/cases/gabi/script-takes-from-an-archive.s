# /// case
# title = "A pattern with a colon takes the members of an archive"
# rules = ["gabi.script-places-inputs"]
# needs = ["script-archives"]
# steps = ["ar rc libparts.a member.o", "ld a.o libparts.a -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Both files have a section .part.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a member
    .section .part,"a",%progbits
    .ascii "<OF-OBJECT>"
#--- member.s
    .globl member
    .section .part,"a",%progbits
    .ascii "<OF-MEMBER>"
member:
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .members : { *libparts.a:(.part) }
  .others : { *(.part) }
}
