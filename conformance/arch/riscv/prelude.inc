# The result is in a0.
.macro call_to name
    call \name
.endm
.macro jump_to name
    tail \name
.endm
.macro return
    ret
.endm
.macro set_result value
    li a0, \value
.endm
.macro exit_with_result
    li a7, 93
    ecall
.endm
.macro expect_result value
    li t0, \value
    beq a0, t0, 970f
    exit_with 1
970:
.endm
.macro load_word operands:vararg
    .if WORD == 8
    ld \operands
    .else
    lw \operands
    .endif
.endm
.macro store_word operands:vararg
    .if WORD == 8
    sd \operands
    .else
    sw \operands
    .endif
.endm
.macro open_frame
    addi sp, sp, -16
    .cfi_adjust_cfa_offset 16
    store_word ra, 8(sp)
    .cfi_offset 1, -8
.endm
.macro close_frame
    load_word ra, 8(sp)
    .cfi_restore 1
    addi sp, sp, 16
    .cfi_adjust_cfa_offset -16
.endm
# Not relaxed, because no start file sets gp.
.macro address_of name
    .option push
    .option norelax
    lla a0, \name
    .option pop
.endm
.macro got_address_of name
    .option push
    .option norelax
971: auipc a0, %got_pcrel_hi(\name)
    load_word a0, %pcrel_lo(971b)(a0)
    .option pop
.endm
.macro load_value
    .if WORD == 8
    lwu a0, 0(a0)
    .else
    lw a0, 0(a0)
    .endif
.endm
.macro load_pointer
    load_word a0, 0(a0)
.endm
.macro call_result
    jalr a0
.endm
.macro tls_local_exec name
    lui a0, %tprel_hi(\name)
    add a0, a0, tp, %tprel_add(\name)
    addi a0, a0, %tprel_lo(\name)
.endm
.macro tls_initial_exec name
    la.tls.ie a0, \name
    add a0, a0, tp
.endm
.macro tls_dynamic name
    la.tls.gd a0, \name
    call __tls_get_addr
.endm
.macro keep_alive name
    .reloc ., R_RISCV_NONE, \name
.endm
.macro site_off target
    .option push
    .option norvc
    nop
    .option pop
.endm
.macro site_on target
    .option push
    .option norvc
    .option norelax
    jal zero, \target
    .option pop
.endm
# The body of a function that makes each site of the key in the result jump to its target, up to 2 KiB ahead.
.macro enable_key
    mv t1, a0
    address_of __stop___jump_table
    mv t3, a0
    address_of __start___jump_table
    mv t2, a0
1:  bgeu t2, t3, 3f
    load_word a0, 8(t2)
    add a0, a0, t2
    addi a0, a0, 8
    bne a0, t1, 2f
    lw t4, 0(t2)
    lw t5, 4(t2)
    sub t5, t5, t4
    add t4, t4, t2
    srli a0, t4, 12
    slli a0, a0, 12
    sub a1, t4, a0
    addi a1, a1, 4
    li a2, 7
    li a7, 226              # mprotect
    ecall
    expect_result 0
    addi t5, t5, 4
    slli t5, t5, 20
    ori t5, t5, 0x6f
    sw t5, 0(t4)
    li a2, 0
    li a7, 259              # riscv_flush_icache
    ecall
2:  addi t2, t2, 8 + WORD
    j 1b
3:  ret
.endm
