# The result is in r3.
.macro call_to name
    find_toc
    bl \name
    nop
.endm
.macro jump_to name
    b \name
.endm
.macro return
    blr
.endm
.macro set_result value
    li 3, \value
.endm
.macro exit_with_result
    li 0, 1
    sc
.endm
.macro expect_result value
    cmpldi 3, \value
    beq 970f
    exit_with 1
970:
.endm
.macro open_frame
    mflr 0
    std 0, 16(1)
    stdu 1, -32(1)
    .cfi_adjust_cfa_offset 32
    .cfi_offset 65, 16
.endm
.macro close_frame
    addi 1, 1, 32
    .cfi_adjust_cfa_offset -32
    ld 0, 16(1)
    mtlr 0
    .cfi_restore 65
.endm
# The functions here have one entry point, so each use of r2 sets it first.
.macro find_toc
    mflr 0
    bcl 20, 31, 971f
971: mflr 2
    mtlr 0
    addis 2, 2, (.TOC. - 971b)@ha
    addi 2, 2, (.TOC. - 971b)@l
.endm
.macro address_of name
    find_toc
    addis 3, 2, \name@toc@ha
    addi 3, 3, \name@toc@l
.endm
.macro got_address_of name
    find_toc
    .pushsection .toc,"aw",%progbits
    .balign 8
972: .quad \name
    .popsection
    addis 3, 2, 972b@toc@ha
    ld 3, 972b@toc@l(3)
.endm
# The ABI has no copies of variables.
.macro fixed_address_of name
    got_address_of \name
.endm
.macro load_value
    lwz 3, 0(3)
.endm
.macro load_pointer
    ld 3, 0(3)
.endm
.macro call_result
    mr 12, 3
    mtctr 12
    std 2, 24(1)
    bctrl
    ld 2, 24(1)
.endm
.macro tls_local_exec name
    addis 3, 13, \name@tprel@ha
    addi 3, 3, \name@tprel@l
.endm
.macro tls_initial_exec name
    find_toc
    addis 3, 2, \name@got@tprel@ha
    ld 3, \name@got@tprel@l(3)
    add 3, 3, \name@tls
.endm
.macro tls_dynamic name
    find_toc
    addis 3, 2, \name@got@tlsgd@ha
    addi 3, 3, \name@got@tlsgd@l
    bl __tls_get_addr(\name@tlsgd)
    nop
.endm
.macro keep_alive name
    .reloc ., R_PPC64_NONE, \name
.endm
    .abiversion 2
