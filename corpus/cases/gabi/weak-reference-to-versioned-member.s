# /// case
# title = "A weak reference stays undefined when only an archive member defines its default version"
# rules = ["gabi.references-resolve", "gabi.weak-reference-takes-no-member"]
# needs = ["shared"]
# steps = ["ar rcsD libparts.a member.o", "ld -shared --version-script=out.map a.o libparts.a -o out"]
# refusal = "fail"
# ///
# A weak reference takes no member, so the version that the member would give it plays no part.
#--- a.s
    .weak optional
    .data
    .dc.a optional
#--- member.s
    .data
    .globl optional_1
optional_1:
    .ascii "<MEMBER>"
    .symver optional_1,optional@@V1
#--- out.map
V1 { };
