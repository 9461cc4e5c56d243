# /// case
# title = "Padding after a stock probe makes no combo with a branch into it"
# rules = ["stapsdt.combo-has-one-entry", "stapsdt.live-combo-counts-agree", "stapsdt.site-is-nop"]
# steps = ["cc -O2 -fPIE -fcf-protection=none -c main.c -o main.o", "cc-ld main.o -o out", "run out"]
# ///
# The probes never fire. The assembler pads each loop head with a long nop, which makes the bytes of a combo, and the
# branch that skips the probe lands on that padding.
#--- main.c
#include <sys/sdt.h>
#define WAIT(name, earlier_code)                                                      \
    __attribute__((noinline, aligned(16))) void name(volatile int *busy, int trace) { \
        __asm__ volatile(".fill " #earlier_code ",1,0xf8");                           \
        if (trace)                                                                    \
            STAP_PROBE(t, name);                                                      \
        __atomic_thread_fence(__ATOMIC_ACQUIRE);                                      \
        while (*busy) {}                                                              \
    }
WAIT(before_nop10, 1)
WAIT(before_nop5, 6)
volatile int busy, trace;
int main(void) {
    for (int turn = 0; turn < 1000; turn++) {
        before_nop10(&busy, trace);
        before_nop5(&busy, trace);
    }
    return 0;
}
