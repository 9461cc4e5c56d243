# /// case
# title = "An ifunc is resolved both where it is called and where data holds its address"
# rules = ["reloc.ifuncs-resolved"]
# targets = ["x86_64", "aarch64", "arm", "ppc64le", "s390x"]
# steps = ["cc-ld main.o -o out", { run = "out", status = 0 }]
# vary = ["pie", "static"]
# refusal = "fail"
# ///
# That takes two IRELATIVE relocations, one of them outside the GOT.
#--- main.c
static int answer(void) { return 42; }
static int (*resolve(void))(void) { return answer; }
int chosen(void) __attribute__((ifunc("resolve")));
int (*volatile table[])(void) = {chosen};
int main(void) { return chosen() + table[0]() != 84; }
