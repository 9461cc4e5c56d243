# /// case
# title = "A guarded probe fires under a tracer that was attached at exec"
# rules = [
#     "stapsdt.semaphore-page-is-mapped-once",
#     "stapsdt.live-hits-are-as-declared",
#     "stapsdt.semaphore-is-writable-counter",
#     "stapsdt.link-keeps-probes",
# ]
# steps = ["cc -O2 -fPIE -c main.c -o main.o", "cc-ld -Wl,-z,relro main.o -o out", "run out"]
# ///
# Stock sys/sdt.h in an ordinary program. The kernel should raise the semaphore that the program reads, so that the
# probe fires once.
#--- main.c
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
volatile unsigned short t_work_x1_semaphore __attribute__((section(".probes")));
int main(void) {
    if (t_work_x1_semaphore)
        STAP_PROBE(t, work_x1);
    return 0;
}
