# /// case
# title = "A rewritten object keeps two local symbols of one name apart"
# rules = ["program.meaning-kept"]
# steps = ["ld -r a.o b.o -o mid.o", "lief mid.o -o edited.o"]
# refusal = "fail"
# ///
# Any two objects may each have a static variable called `count`.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .reloc .,R_X86_64_64,count
    .quad 0
    .data
    .type count,%object
count:
    .ascii "<FIRST>."
    .size count,8
#--- b.s
    .text
    .reloc .,R_X86_64_64,count
    .quad 0
    .data
    .type count,%object
count:
    .ascii "<SECOND>"
    .size count,8
