/* At function entries, walks the stack with glibc's SFrame reader and with DWARF.
   Each line of the file `walks` has what became of the first, and the return addresses of the second. */
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#include <ldsodefs.h>
#include <sframe.h>

enum { DEEPEST = 200, PT_SFRAME = 0x6474e554 };

extern const ElfW(Ehdr) __ehdr_start;
extern const char etext[];
static sigjmp_buf escape;

static int is_own(const void *address) { return address >= (void *)&__ehdr_start && address < (void *)etext; }

int find_own_object(void *address, struct own_object *found) {
    const ElfW(Phdr) *segments = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
    Dl_info any;
    *found = (struct own_object){0};
    for (int at = 0; is_own(address) && at < __ehdr_start.e_phnum; at++)
        if (segments[at].p_type == PT_SFRAME)
            *found = (struct own_object){(void *)segments[at].p_vaddr, DLFO_FLAG_SFRAME};
    return is_own(address) || dladdr(address, &any) ? 0 : -1;
}

static void on_fault(int signal) { siglongjmp(escape, signal); }

__attribute__((noinline)) static int by_sframe(void **chain, int depth) {
    frame start = {.pc = __getPC(), .sp = __getSP(), .fp = (_Unwind_Ptr)__builtin_frame_address(0)};
    return __stacktrace_sframe(chain, depth, &start);
}

/* The first entry of each chain is a place in its caller, so they differ. */
static const char *outcome(void **walked, int count, void **true_chain, int depth) {
    for (int at = 1; at < depth && walked[at]; at++)
        if (walked[at] != true_chain[at])
            return count > 1 ? "wrong" : "recovers";
    return count == depth ? "same" : count > 1 ? "stops" : "falls-back";
}

void __cyg_profile_func_enter(void *function, void *site) {
    static FILE *out;
    static void *walked[DEEPEST], *true_chain[DEEPEST];
    static int depth;
    const char *what = "crashes";
    if (!out)
        out = fopen("walks", "w"), signal(SIGSEGV, on_fault);
    /* The C library has no table, so a walk is asked for only the program's own frames. */
    int all = backtrace(true_chain, DEEPEST);
    for (depth = 0; depth < all && is_own(true_chain[depth]); depth++)
        walked[depth] = 0;
    if (!sigsetjmp(escape, 1))
        what = outcome(walked, by_sframe(walked, depth), true_chain, depth);
    fputs(what, out);
    /* The last is a result, and is not looked up. */
    for (int at = 1; at < depth - 1; at++)
        fprintf(out, " %p", true_chain[at]);
    fputc('\n', out);
}

void __cyg_profile_func_exit(void *function, void *site) {}
