# /// case
# title = "The linker's own symbols mark what they are named for"
# rules = ["gabi.linker-symbols-right"]
# steps = ["ld a.o -o out"]
# refusal = "unsupported"
# ///
# No input defines any of them.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a _etext, _edata, _end, __bss_start, __ehdr_start, __start_list, __stop_list
    .section list,"a",%progbits
    .ascii "<LIST>"
    .section .data,"aw",%progbits
    .ascii "<DATA>"
    .bss
    .zero 64
