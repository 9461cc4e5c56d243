# /// case
# title = "Definitions in IR and in objects are ranked as if all were in objects"
# rules = ["gabi.lto-definition-prevails", "program.runs-as-stated"]
# needs = ["c-program", "lto"]
# targets = ["x86_64", "aarch64", "riscv64", "i386", "arm", "ppc64le", "s390x"]
# steps = [
#   "cc -O0 -flto -c main.c -o main.o",
#   "cc -O0 -flto -c late.c -o late.o",
#   "cc-ld -flto main.o plain.o late.o -o out",
#   { run = "out", stdout = "2 3 1 2\n" },
# ]
# ///
# Each function returns the number of its file. When it optimises, GCC 12 inlines a weak one that is preempted.
#--- main.c
#include <stdio.h>
int strong_in_object(void), strong_in_ir(void), weak_in_object_first(void);
__attribute__((weak)) int strong_in_object(void) { return 1; }
__attribute__((weak)) int weak_in_ir_first(void) { return 1; }
int main(void) { printf("%d %d %d %d\n", strong_in_object(), strong_in_ir(), weak_in_ir_first(), weak_in_object_first()); }
#--- plain.c
int strong_in_object(void) { return 2; }
__attribute__((weak)) int strong_in_ir(void) { return 2; }
__attribute__((weak)) int weak_in_ir_first(void) { return 2; }
__attribute__((weak)) int weak_in_object_first(void) { return 2; }
#--- late.c
int strong_in_ir(void) { return 3; }
__attribute__((weak)) int weak_in_object_first(void) { return 3; }
