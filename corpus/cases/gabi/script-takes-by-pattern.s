# /// case
# title = "Each input section goes to the first description that matches its file and name"
# rules = ["gabi.script-places-inputs", "gabi.script-places-outputs"]
# needs = ["script"]
# steps = ["ld a.o b.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# b.o gives its .one to .early, so that .late gets only that of a.o. Patterns in one pair of parentheses keep the
# order of the inputs.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<A-ONE>"
    .section .two,"a",%progbits
    .ascii "<A-TWO>"
    .section .list1,"a",%progbits
    .ascii "<A-LIST>"
    .comm pool, 16, 8
#--- b.s
    .section .one,"a",%progbits
    .ascii "<B-ONE>"
    .section .two,"a",%progbits
    .ascii "<B-TWO>"
    .section .list2,"a",%progbits
    .ascii "<B-LIST>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .early : { b.o(.one) *(EXCLUDE_FILE(*a.o) .two) }
  .late : { *(.two .one) KEEP(*(SORT_NONE(.list[0-9]))) }
  .bss : { *(.bss) *(COMMON) }
}
