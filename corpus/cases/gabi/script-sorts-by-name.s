# /// case
# title = "SORT_BY_NAME and SORT_BY_INIT_PRIORITY order the sections of all files"
# rules = ["gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o b.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# As numbers 9 comes before 10, and as text after it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .name.c,"a",%progbits
    .ascii "<NAME-C>"
    .section .name.a,"a",%progbits
    .ascii "<NAME-A>"
    .section .init_array.10,"aw",%init_array
    .ascii "<NUM-10>"
#--- b.s
    .section .name.b,"a",%progbits
    .ascii "<NAME-B>"
    .section .other.b,"a",%progbits
    .ascii "<OTHER-B>"
    .section .other.a,"a",%progbits
    .ascii "<OTHER-A>"
    .section .init_array.9,"aw",%init_array
    .ascii "<NUM-09>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .names : { *(SORT_BY_NAME(.name.*)) *(SORT(.other.*)) }
  . = ALIGN(0x1000);
  .numbers : { *(SORT_BY_INIT_PRIORITY(.init_array.*)) }
}
