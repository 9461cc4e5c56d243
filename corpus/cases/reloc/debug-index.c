# /// case
# title = "gdb's index lists the units of all inputs, which follow one another"
# rules = ["reloc.debug-units-joined"]
# steps = ["cc -g -c one.c -o one.o", "cc -g -c two.c -o two.o", "ld --gdb-index one.o two.o -o out"]
# refusal = "unsupported"
# ///
# Each object has one compilation unit.
#--- one.c
int two(void);
int _start(void) { return two(); }
#--- two.c
int two(void) { return 2; }
