# The result is in r0.
.macro call_to name
    bl \name
.endm
.macro jump_to name
    b \name
.endm
.macro return
    bx lr
.endm
.macro set_result value
    movw r0, #\value
.endm
.macro exit_with_result
    mov r7, #1
    svc #0
.endm
.macro expect_result value
    movw r1, #\value
    cmp r0, r1
    beq 970f
    exit_with 1
970:
.endm
.macro open_frame
    push {r4, lr}
    .cfi_adjust_cfa_offset 8
    .cfi_offset 14, -4
.endm
.macro close_frame
    pop {r4, lr}
    .cfi_restore 14
    .cfi_adjust_cfa_offset -8
.endm
.macro load_constant value
    ldr r0, 972f
    b 971f
972: .word \value
971:
.endm
.macro address_of name
    load_constant "\name - (971f + 8)"
    add r0, pc, r0
.endm
.macro got_address_of name
    load_constant "\name(GOT_PREL) + (. - (971f + 8))"
    ldr r0, [pc, r0]
.endm
.macro fixed_address_of name
    load_constant "\name"
.endm
.macro load_value
    ldr r0, [r0]
.endm
.macro load_pointer
    ldr r0, [r0]
.endm
.macro call_result
    blx r0
.endm
.macro add_thread_pointer
    mrc p15, 0, r1, c13, c0, 3
    add r0, r0, r1
.endm
.macro tls_local_exec name
    load_constant "\name(TPOFF)"
    add_thread_pointer
.endm
.macro tls_initial_exec name
    load_constant "\name(GOTTPOFF) + (. - (971f + 8))"
    ldr r0, [pc, r0]
    add_thread_pointer
.endm
.macro tls_dynamic name
    load_constant "\name(TLSGD) + (. - (971f + 8))"
    add r0, pc, r0
    bl __tls_get_addr
.endm
.macro keep_alive name
    .reloc ., R_ARM_NONE, \name
.endm
.macro jump_fields key, target
    .long 980b, \target, \key
.endm
    .arch armv7-a
