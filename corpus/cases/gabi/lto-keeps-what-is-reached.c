# /// case
# title = "A function in IR stays if an object, --defsym, -u or a library reaches it"
# rules = ["gabi.lto-keeps-reachable-symbols", "program.runs-as-stated"]
# needs = ["c-program", "lto", "shared"]
# targets = ["x86_64", "aarch64", "riscv64", "i386", "arm", "ppc64le", "s390x"]
# upstream = ["https://sourceware.org/bugzilla/show_bug.cgi?id=26163"]
# compile = ["-fPIC"]
# steps = [
#   "cc -O2 -flto -fPIC -c parts.c -o parts.o",
#   "cc-ld -shared user.o -o libuser.so",
#   "cc-ld -flto main.o parts.o libuser.so -Wl,-rpath,$ORIGIN,--defsym=chosen=by_option,-u,required -o out",
#   { run = "out", stdout = "1 2 3\n" },
# ]
# ///
# Nothing in the IR itself calls any of them.
#--- main.c
#include <stdio.h>
int by_object(void), chosen(void), through_library(void);
int main(void) { printf("%d %d %d\n", by_object(), chosen(), through_library()); }
#--- parts.c
int by_object(void) { return 1; }
int by_option(void) { return 2; }
int by_library(void) { return 3; }
int required(void) { return 4; }
int unused(void) { return 5; }
#--- user.c
int by_library(void);
int through_library(void) { return by_library(); }
