/* Each way in which C reaches something: TLS models, ifuncs, weak symbols, copies, constants and constructors. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

extern char **environ;
extern int absent(void) __attribute__((weak));
extern int absent_datum __attribute__((weak));

__thread int dynamic_variable = 3;
__thread int initial_exec __attribute__((tls_model("initial-exec"))) = 4;
static __thread int first_local = 5, second_local;
static __thread char aligned_local[64] __attribute__((aligned(64)));
int tentative __attribute__((common));
static int started;

static int plain(int x) { return x + 1; }
static int (*pick(void))(int) { return plain; }
int chosen(int) __attribute__((ifunc("pick")));

int twin_a(int x) { return x * 11 + 1; }
int twin_b(int x) { return x * 11 + 1; }
int calls_a(int x) { return twin_a(x) + 2; }
int unused(int x) { return printf("never %d\n", x); }

int (*const table[])(int) = {twin_a, twin_b, chosen, abs};
const char *names[] = {"a long tail", "tail", 0};

__attribute__((constructor(200))) static void early(void) { started = started * 10 + 1; }
__attribute__((constructor)) static void late(void) { started = started * 10 + 2; }
__attribute__((destructor)) static void last(void) { fflush(stdout); }

int features(int n) {
    second_local += n;
    aligned_local[n] = first_local++;
    errno = 0;
    n += absent ? absent() : &absent_datum ? absent_datum : 0;
    n += chosen(n) + table[n & 3](n) + calls_a(n) + tentative++ + (environ != 0);
    n += strlen(names[n & 1]) + wcslen(L"wide text" + (n & 1)) + (int)(n * 1.25 + 0.1);
    return n + dynamic_variable++ + initial_exec++ + second_local + aligned_local[1] + started;
}
