# /// case
# title = "--build-id=fast gives an id that consumers can use"
# rules = ["buildid.style-honoured", "buildid.recomputes", "buildid.length-usable"]
# needs = ["build-id-fast"]
# steps = ["ld --build-id=fast main.o -o out"]
# targets = ["any"]
# upstream = [
#     "https://github.com/rpm-software-management/rpm/issues/950",
#     "https://github.com/android/ndk/issues/885",
# ]
# refusal = "fail"
# ///
# The length is the linker's choice, and a hazard for whoever asks: rpm refuses 8 bytes, and the kernel passes
# over 32.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
