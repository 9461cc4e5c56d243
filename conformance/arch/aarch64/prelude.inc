# The result is in x0.
.macro call_to name
    bl \name
.endm
.macro jump_to name
    b \name
.endm
.macro return
    ret
.endm
.macro set_result value
    mov w0, \value
.endm
.macro exit_with_result
    mov x8, 93
    svc 0
.endm
.macro expect_result value
    cmp x0, \value
    b.eq 970f
    exit_with 1
970:
.endm
.macro open_frame
    stp x29, x30, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    .cfi_offset 29, -16
    .cfi_offset 30, -8
.endm
.macro close_frame
    ldp x29, x30, [sp], 16
    .cfi_restore 30
    .cfi_restore 29
    .cfi_adjust_cfa_offset -16
.endm
.macro address_of name
    adrp x0, \name
    add x0, x0, :lo12:\name
.endm
.macro got_address_of name
    adrp x0, :got:\name
    ldr x0, [x0, :got_lo12:\name]
.endm
.macro load_value
    ldr w0, [x0]
.endm
.macro load_pointer
    ldr x0, [x0]
.endm
.macro call_result
    blr x0
.endm
.macro tls_local_exec name
    mrs x0, tpidr_el0
    add x0, x0, #:tprel_hi12:\name, lsl #12
    add x0, x0, :tprel_lo12_nc:\name
.endm
.macro tls_initial_exec name
    adrp x1, :gottprel:\name
    ldr x1, [x1, :gottprel_lo12:\name]
    mrs x0, tpidr_el0
    add x0, x0, x1
.endm
.macro tls_dynamic name
    adrp x0, :tlsdesc:\name
    ldr x1, [x0, :tlsdesc_lo12:\name]
    add x0, x0, :tlsdesc_lo12:\name
    .tlsdesccall \name
    blr x1
    mrs x1, tpidr_el0
    add x0, x0, x1
.endm
.macro keep_alive name
    .reloc ., R_AARCH64_NONE, \name
.endm
# The body of a function that makes each site of the key in the result jump to its target.
.macro enable_key
    mov x9, x0
    address_of __stop___jump_table
    mov x11, x0
    address_of __start___jump_table
    mov x10, x0
1:  cmp x10, x11
    b.hs 3f
    ldr x0, [x10, 8]
    add x0, x0, x10
    add x0, x0, 8
    cmp x0, x9
    b.ne 2f
    ldpsw x12, x13, [x10]
    sub x13, x13, x12
    add x12, x12, x10
    and x0, x12, -4096
    mov x1, 4096
    mov x2, 7
    mov x8, 226             // mprotect
    svc 0
    expect_result 0
    add x13, x13, 4
    mov w0, 0x14000000
    bfxil w0, w13, 2, 26
    str w0, [x12]
    dc cvau, x12
    dsb ish
    ic ivau, x12
    dsb ish
    isb
2:  add x10, x10, 16
    b 1b
3:  ret
.endm
