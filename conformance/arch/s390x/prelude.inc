# The result is in %r2.
.macro call_to name
    brasl %r14, \name@PLT
.endm
.macro jump_to name
    jg \name@PLT
.endm
.macro return
    br %r14
.endm
.macro set_result value
    lghi %r2, \value
.endm
.macro exit_with_result
    svc 1
.endm
.macro expect_result value
    cgfi %r2, \value
    je 970f
    exit_with 1
970:
.endm
.macro open_frame
    stmg %r12, %r15, 96(%r15)
    .cfi_offset 14, -48
    aghi %r15, -160
    .cfi_adjust_cfa_offset 160
.endm
.macro close_frame
    lmg %r12, %r15, 256(%r15)
    .cfi_restore 14
    .cfi_adjust_cfa_offset -160
.endm
.macro address_of name
    larl %r2, \name
.endm
.macro got_address_of name
    lgrl %r2, \name@GOTENT
.endm
.macro load_value
    llgf %r2, 0(%r2)
.endm
.macro load_pointer
    lg %r2, 0(%r2)
.endm
.macro call_result
    basr %r14, %r2
.endm
.macro load_constant value
    bras %r2, 971f
    .quad \value
971: lg %r2, 0(%r2)
.endm
.macro add_thread_pointer
    ear %r1, %a0
    sllg %r1, %r1, 32
    ear %r1, %a1
    agr %r2, %r1
.endm
.macro tls_local_exec name
    load_constant \name@NTPOFF
    add_thread_pointer
.endm
.macro tls_initial_exec name
    larl %r2, \name@INDNTPOFF
    lg %r2, 0(%r2)
    add_thread_pointer
.endm
.macro tls_dynamic name
    larl %r12, _GLOBAL_OFFSET_TABLE_
    load_constant \name@TLSGD
    brasl %r14, __tls_get_offset@PLT:tls_gdcall:\name
    add_thread_pointer
.endm
.macro tls_helper
    stand_in __tls_get_offset
.endm
.macro keep_alive name
    .reloc ., R_390_NONE, \name
.endm
.macro site_off target
    brcl 0, \target
.endm
.macro site_on target
    brcl 15, \target
.endm
