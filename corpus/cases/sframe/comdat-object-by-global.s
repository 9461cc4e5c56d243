# /// case
# title = "A table may refer into a COMDAT group by a global symbol"
# rules = [
#     "sframe.no-reference-into-group", "sframe.starts-relocated", "sframe.header-valid",
#     "sframe.areas-tile-section", "sframe.rows-decode",
# ]
# ///
# This table is written out by hand. It names the function's weak symbol, which the gABI allows from outside the
# group.
#--- a.s
    .section .text.inline,"axG",%progbits,inline,comdat
    .weak inline
    .type inline,%function
inline:
    nop
    .size inline,.-inline
    .section .sframe,"a",%0x6ffffff4
    .balign 8
    .short 0xdee2
    .byte 3, 4, 3, 0, -8, 0  # version 3, PC-relative, AMD64, RA at CFA-8
    .long 1, 1, 8, 0, 16     # one FDE, one row
    .quad inline - .
    .long 1, 0
    .byte 1, 0, 0, 0, 0      # the FDE's attributes
    .byte 0, 3, 8            # from offset 0, the CFA is rsp+8
