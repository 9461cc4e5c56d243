# The macros that all targets share. docs/cases.md lists them with those of arch/*/prelude.inc.
.macro function name
    .section .text.\name,"ax",%progbits
    .balign 4
    .globl \name
    .type \name,%function
\name:
.endm
.macro inline_function name
    .section .text.\name,"axG",%progbits,\name,comdat
    .balign 4
    .weak \name
    .type \name,%function
\name:
.endm
.macro end_function name
    .size \name,.-\name
.endm
.macro constant_function name, value
    function \name
    set_result \value
    return
    end_function \name
.endm
.macro variable name, value
    .section .data.\name,"aw",%progbits
    .balign 4
    .globl \name
    .type \name,%object
\name:
    .long \value
    .size \name,4
.endm
.macro pointer target
    .balign WORD
    .dc.a \target
.endm
# Makes a C caller's first argument the result, which on most targets it is.
.macro take_argument
.endm
# Of an import, as code for a fixed address takes it.
.macro fixed_address_of name
    address_of \name
.endm
.macro stand_in name
    .text
    .weak \name
    .type \name,%function
\name: return
.endm
# Defines the function that `tls_dynamic` calls, for a link with no libc.
.macro tls_helper
    stand_in __tls_get_addr
.endm
.macro exit_with status
    set_result \status
    exit_with_result
.endm

# The note for the site at the label 990. An empty argument would take the default, so no flags are spelt `none`.
.macro probe_note name, args, semaphore=0, flags="?", link:vararg
    .ifc \flags,none
    .pushsection .note.stapsdt,"",%note
    .else
    .ifb \link
    .pushsection .note.stapsdt,"\flags",%note
    .else
    .pushsection .note.stapsdt,"\flags",%note,\link
    .endif
    .endif
    .balign 4
    .4byte 8, 992f-991f, 3
    .asciz "stapsdt"
991: .dc.a 990b, _.stapsdt.base, \semaphore
    .asciz "t", "\name", "\args"
992: .balign 4
    .popsection
.endm
.macro probe name, args, semaphore=0
990: nop
    probe_note \name, "\args", \semaphore
.endm
.macro probe_base flags="aGR"
    .pushsection .stapsdt.base,"\flags",%progbits,.stapsdt.base,comdat
    .weak _.stapsdt.base
    .hidden _.stapsdt.base
_.stapsdt.base: .space 1
    .popsection
.endm

# The record for the site at the label 980.
.macro jump_record key, target, flags="aw", more:vararg
    .ifb \more
    .pushsection __jump_table,"\flags",%progbits
    .else
    .pushsection __jump_table,"\flags",%progbits,\more
    .endif
    .balign WORD
    jump_fields \key, \target
    .popsection
.endm
.macro jump_fields key, target
    .long 980b - ., \target - .
    .dc.a \key - .
.endm
.macro site_off target
    nop
.endm
.macro site_on target
    b \target
.endm
.macro jump_site form, key, target
980: \form \target
    jump_record \key, \target
.endm
# A function's body, which returns 1 once the key is on, and 0 before.
.macro static_branch key, flags="aw", more:vararg
980: site_off 981f
    set_result 0
    return
981: set_result 1
    return
    jump_record \key, 981b, "\flags", \more
.endm
    .section .note.GNU-stack,"",%progbits
    .text
    .balign 4
