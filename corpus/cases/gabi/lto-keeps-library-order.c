# /// case
# title = "A library that only IR needs keeps its place in DT_NEEDED"
# rules = ["gabi.imports-as-declared", "program.runs-as-stated"]
# needs = ["c-program", "lto", "shared"]
# targets = ["x86_64", "aarch64", "riscv64", "i386", "arm", "ppc64le", "s390x"]
# upstream = ["https://sourceware.org/bugzilla/show_bug.cgi?id=25593"]
# compile = ["-fPIC"]
# steps = [
#   "cc -O2 -flto -fPIC -c main.c -o main.o",
#   "cc-ld -shared first.o -o libfirst.so",
#   "cc-ld -shared second.o -o libsecond.so",
#   "cc-ld -flto main.o -L. -Wl,-rpath,$ORIGIN,--as-needed -lfirst -Wl,--no-as-needed -lsecond -o out",
#   { run = "out" },
# ]
# ///
# The loader takes the first definition in the order of DT_NEEDED.
#--- main.c
int which(void);
int main(void) { return which() != 1; }
#--- first.c
int which(void) { return 1; }
#--- second.c
int which(void) { return 2; }
