# /// case
# title = "An ifunc's resolver runs only once the lazy slots that it calls through are ready"
# rules = ["reloc.ifuncs-resolved"]
# needs = ["shared"]
# steps = ["ld -shared -z lazy a.o -o out"]
# ///
# glibc applies DT_RELA before it adds the load address to the lazy slots.
#--- a.s
    .globl entry
    .type entry, @function
entry:
    jmp work@PLT
    .type work, @gnu_indirect_function
work:
    call getpid@PLT
    xor %eax, %eax
    ret
    .size work, . - work
