"""Inputs that several SFrame tests share."""

RELEASES = {"2.40": "V1", "2.44": "V2", "2.45.1": "V2p", "2.46.1": "V3"}


def function(name, frame=16, body="nop"):
    return f"""
.section .text.{name},"ax",@progbits
.globl {name}; .type {name},@function
{name}: .cfi_startproc
  push %rax; .cfi_def_cfa_offset {frame}
  {body}
  pop %rcx; .cfi_def_cfa_offset 8
  ret
  .cfi_endproc
.size {name},.-{name}
.section .note.GNU-stack,"",@progbits
"""


TWO_FUNCTIONS = function("_start") + function("second", 32)


def without_section_headers(path):
    image = bytearray(path.read_bytes())
    image[40:48], image[60:64] = bytes(8), bytes(4)
    bare = path.with_name(path.name + "-bare")
    bare.write_bytes(image)
    return bare


def verdicts(results):
    """{rule without its area: (outcome or level, cause)} for everything but passes and notes."""
    assert not [result for result in results if result.outcome == "internal-error"]
    return {
        result.rule.removeprefix("sframe."): (
            result.level if result.outcome == "fail" else result.outcome,
            result.cause,
        )
        for result in results
        if result.outcome != "pass" and (result.outcome, result.level) != ("fail", "note")
    }
