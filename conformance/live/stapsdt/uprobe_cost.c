/* uprobe_cost ROUNDS HITS: times nops with and without a uprobe. It probes only itself.
 * Prints "time FORM STEP ATTACHED NANOSECONDS" for each round, "site FORM STEP HITS EXPECTED BYTES"
 * for each uprobe, and "refused FORM STEP ERRNO". Link it without PIE. */
#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NOP1 "0x90"
#define NOP5 "0x0f,0x1f,0x44,0,0"
#define NOP10 "0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0"
#define SITES(X)                                      \
    X(a, "nop1", 0, 1, NOP1)                          \
    X(b, "nop5", 0, 5, NOP5)                          \
    X(c, "nop10", 0, 10, NOP10)                       \
    X(d, "nop1+nop5", 0, 6, NOP1 "," NOP5)            \
    X(e, "nop1+nop5", 1, 6, NOP1 "," NOP5)            \
    X(f, "nop1+nop10", 0, 11, NOP1 "," NOP10)         \
    X(g, "nop1+nop10", 1, 11, NOP1 "," NOP10)

/* Each site has a twin that is never probed, so that both can be timed in every round. */
#define LOOP(name, bytes) \
    void name(long);      \
    __asm__(".pushsection .text; .balign 4096; " #name ": 1: .byte " bytes "; dec %rdi; jnz 1b; ret; .popsection");
#define DEFINE(id, form, step, size, bytes) LOOP(probed_##id, bytes) LOOP(idle_##id, bytes)
SITES(DEFINE)

#define ENTRY(id, form, step, size, bytes) {form, step, size, probed_##id, idle_##id, -1},
static struct site {
    const char *form;
    int step, size;
    void (*probed)(long), (*idle)(long);
    int event;
} sites[] = {SITES(ENTRY)};
enum { COUNT = sizeof sites / sizeof *sites, WARM_UP = 10, IDLE_TURNS_PER_HIT = 200 };

static unsigned long file_offset(unsigned long address) {
    const ElfW(Phdr) *segment = (const void *)getauxval(AT_PHDR);
    for (unsigned long left = getauxval(AT_PHNUM); left--; segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    return 0;
}

static double nanoseconds_a_turn(void (*loop)(long), long turns) {
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    loop(turns);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / turns;
}

static void attach(struct site *site) {
    struct perf_event_attr event = {.size = sizeof event, .config1 = (unsigned long)"/proc/self/exe"};
    event.config2 = file_offset((unsigned long)site->probed + site->step);
    FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    if (type && fscanf(type, "%u", &event.type) == 1)
        site->event = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (site->event < 0)
        printf("refused %s %d %d\n", site->form, site->step, errno);
    else
        site->probed(WARM_UP); /* The kernel optimises a site at its first hit. */
    if (type)
        fclose(type);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    long rounds = atol(argv[1]), hits = atol(argv[2]);
    for (int index = 0; index < COUNT; index++)
        attach(&sites[index]);
    for (long round = 0; round < rounds; round++)
        for (int index = 0; index < COUNT; index++) {
            struct site *site = &sites[(index + round) % COUNT];
            if (site->event >= 0)
                printf("time %s %d 1 %f\n", site->form, site->step, nanoseconds_a_turn(site->probed, hits));
            if (!site->step)
                printf("time %s 0 0 %f\n", site->form, nanoseconds_a_turn(site->idle, hits * IDLE_TURNS_PER_HIT));
        }
    for (struct site *site = sites; site < sites + COUNT; site++) {
        unsigned long counted;
        if (site->event < 0 || read(site->event, &counted, sizeof counted) != sizeof counted)
            continue;
        printf("site %s %d %lu %ld ", site->form, site->step, counted, WARM_UP + rounds * hits);
        for (int byte = 0; byte < site->size; byte++)
            printf("%02x", ((volatile unsigned char *)site->probed)[byte]);
        puts("");
    }
    return 0;
}
