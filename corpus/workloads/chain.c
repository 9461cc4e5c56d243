/* Burns MILLISECONDS of CPU time in functions that each have one caller, so that the stack of any
   sample is known from its first frame. Each has another shape of frame. Needs no C library. */

#ifndef MILLISECONDS
#define MILLISECONDS 500
#endif

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

/* Straight-line code, so that samples land on many addresses. */
#define WORK4(x) sink += (x), sink ^= (x) >> 1, sink -= (x) << 2, sink *= (x) | 1
#define WORK(x) WORK4(x), WORK4((x) + 1), WORK4((x) + 2), WORK4((x) + 3)

volatile unsigned long sink;

#if defined __x86_64__
enum { SYS_CLOCK_GETTIME = 228, SYS_EXIT_GROUP = 231 };
INLINE void system_call(long number, long first, void *second) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
}
#define START ".cfi_undefined %rip\n xor %ebp, %ebp\n call main\n hlt\n"
#elif defined __i386__
enum { SYS_CLOCK_GETTIME = 265, SYS_EXIT_GROUP = 252 };
INLINE void system_call(long number, long first, void *second) {
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second) : "memory");
}
#define START ".cfi_undefined %eip\n xor %ebp, %ebp\n call main\n hlt\n"
#elif defined __aarch64__
enum { SYS_CLOCK_GETTIME = 113, SYS_EXIT_GROUP = 94 };
INLINE void system_call(long number, long first, void *second) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = (long)second;
  __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1) : "memory");
}
#define START ".cfi_undefined x30\n mov x29, #0\n bl main\n brk #0\n"
#endif

FRAME void leaf(unsigned long n) { WORK(n); }

FRAME void two_exits(unsigned long n) {
  if (n % 5 == 0)
    return;
  leaf(n);
  WORK(n);
}

FRAME void saves_registers(unsigned long n) {
  unsigned long a = sink, b = sink, c = sink, d = sink, e = sink;
  two_exits(n);
  WORK4(a), WORK4(b), WORK4(c), WORK4(d), WORK4(e), WORK4(n);
}

FRAME void large_frame(unsigned long n) {
  volatile char room[640];
  room[n % 640] = 1;
  saves_registers(n);
  WORK(n + room[n % 640]);
}

FRAME void variable_frame(unsigned long n) {
  volatile char *room = __builtin_alloca(16 + n % 64);
  room[0] = 1;
  large_frame(n);
  WORK(n + room[0]);
}

FRAME void small_frame(unsigned long n) {
  WORK(n);
  variable_frame(n);
  sink++;
}

FRAME int main(void) {
  enum { PROCESS_CPU_TIME = 2 };
  long used[2] = {0, 0};
  for (unsigned long n = 0; used[0] * 1000 + used[1] / 1000000 < MILLISECONDS; n++) {
    small_frame(n);
    if (n % 1024 == 0)
      system_call(SYS_CLOCK_GETTIME, PROCESS_CPU_TIME, used);
  }
  system_call(SYS_EXIT_GROUP, 0, 0);
  return 0;
}

#if !__STDC_HOSTED__
__asm__(".text\n .globl _start\n .type _start, %function\n _start:\n .cfi_startproc\n" START
        ".cfi_endproc\n .size _start, . - _start\n");
#endif
