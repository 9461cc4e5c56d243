# /// case
# title = "--icf=safe does not trust an address table whose symbol table was rewritten"
# rules = ["reloc.safe-folding-keeps-addresses"]
# needs = ["icf"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["patch a.o .llvm_addrsig:sh_link=0", "ld --icf=safe a.o -o out", { run = "out" }]
# upstream = ["https://github.com/rui314/mold/issues/1174"]
# refusal = "fail"
# ///
# strip renumbers the symbols and sets the table's sh_link to 0, so its indices may name any symbol or none.
#--- a.s
    .include "prelude.inc"
    function _start
    address_of left
    call_result
    expect_result 7
    address_of right
    call_result
    expect_result 7
    exit_with 0
    end_function _start
    constant_function left, 7
    constant_function right, 7
    .section .llvm_addrsig,"e",%0x6fff4c03
    .uleb128 20000, 3000000
