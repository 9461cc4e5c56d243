# The result is in $a0.
.macro call_to name
    bl %plt(\name)
.endm
.macro jump_to name
    b %plt(\name)
.endm
.macro return
    jr $ra
.endm
.macro set_result value
    li.w $a0, \value
.endm
.macro exit_with_result
    li.w $a7, 93
    syscall 0
.endm
.macro expect_result value
    li.w $t0, \value
    beq $a0, $t0, 970f
    exit_with 1
970:
.endm
.macro open_frame
    addi.d $sp, $sp, -16
    .cfi_adjust_cfa_offset 16
    st.d $ra, $sp, 8
    .cfi_offset 1, -8
.endm
.macro close_frame
    ld.d $ra, $sp, 8
    .cfi_restore 1
    addi.d $sp, $sp, 16
    .cfi_adjust_cfa_offset -16
.endm
.macro address_of name
    la.pcrel $a0, \name
.endm
.macro got_address_of name
    la.got $a0, \name
.endm
# The ABI has no copies of variables.
.macro fixed_address_of name
    got_address_of \name
.endm
.macro load_value
    ld.wu $a0, $a0, 0
.endm
.macro load_pointer
    ld.d $a0, $a0, 0
.endm
.macro call_result
    jirl $ra, $a0, 0
.endm
.macro tls_local_exec name
    la.tls.le $a0, \name
    add.d $a0, $a0, $tp
.endm
.macro tls_initial_exec name
    la.tls.ie $a0, \name
    add.d $a0, $a0, $tp
.endm
.macro tls_dynamic name
    la.tls.gd $a0, \name
    call_to __tls_get_addr
.endm
.macro keep_alive name
    .reloc ., R_LARCH_NONE, \name
.endm
