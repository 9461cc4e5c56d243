# /// case
# title = "-r renumbers SHF_INFO_LINK on an unrecognized section"
# rules = ["gabi.info-link-renumbered", "gabi.info-link-names-section", "gabi.unrecognized-section-kept"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["patch a.o .odd:sh_flags|=0x40 .odd:sh_info=@.about", "ld -r a.o -o out"]
# refusal = "fail"
# ///
# sh_info of .odd should name the section that holds <ABOUT>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .about,"a",%progbits
    .ascii "<ABOUT>"
    .section .odd,"",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
