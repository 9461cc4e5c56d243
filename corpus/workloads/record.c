/* record PROGRAM > FILE: samples a program as `perf record -e cpu-clock:u --call-graph dwarf -o -` does,
   for a guest that has no perf. Only the header is written here. Every record is the kernel's. */

#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUFFER_SIZE = 16 << 20, ATTR_RECORD = 64, FEATURE_RECORD = 80, ARCHITECTURE_FEATURE = 6 };

static void require(int condition, const char *what) {
  if (!condition) {
    perror(what);
    exit(1);
  }
}

static void write_record(uint32_t type, const void *body, size_t size) {
  struct perf_event_header header = {type, 0, sizeof header + size};
  fwrite(&header, sizeof header, 1, stdout);
  fwrite(body, size, 1, stdout);
}

static void write_header(const struct perf_event_attr *event) {
  uint64_t header[2] = {0x32454c4946524550 /* PERFILE2 */, sizeof header};
  fwrite(header, sizeof header, 1, stdout);
  write_record(ATTR_RECORD, event, sizeof *event);

  struct utsname system;
  struct { uint64_t feature; uint32_t size; char name[68]; } machine = {ARCHITECTURE_FEATURE, 68, ""};
  require(uname(&system) == 0, "uname");
  strcpy(machine.name, system.machine);
  write_record(FEATURE_RECORD, &machine, sizeof machine);
}

int main(int argc, char **argv) {
  struct perf_event_attr event = {
      .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .config = PERF_COUNT_SW_CPU_CLOCK,
      .sample_period = 4000000, .exclude_kernel = 1, .disabled = 1, .enable_on_exec = 1,
      .mmap = 1, .mmap2 = 1, .build_id = 1, .comm = 1, .comm_exec = 1, .sample_id_all = 1,
      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                     PERF_SAMPLE_STACK_USER,
      .sample_regs_user = REGISTER_MASK, .sample_stack_user = 1536,
  };
  int gate[2], status;
  require(argc > 1 && pipe(gate) == 0, "pipe");
  pid_t child = fork();
  require(child >= 0, "fork");
  if (child == 0) {
    char go;
    close(gate[1]);
    require(read(gate[0], &go, 1) == 1 && execv(argv[1], argv + 1) == 0, argv[1]);
  }

  int descriptor = syscall(SYS_perf_event_open, &event, child, -1, -1, 0);
  require(descriptor >= 0, "perf_event_open");
  struct perf_event_mmap_page *ring =
      mmap(0, getpagesize() + BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  require(ring != MAP_FAILED, "mmap");
  require(write(gate[1], "", 1) == 1 && waitpid(child, &status, 0) == child, "wait");

  /* Nothing is consumed, so the kernel stops at the buffer's end and never wraps. */
  write_header(&event);
  fwrite((char *)ring + getpagesize(), ring->data_head, 1, stdout);
  return fflush(stdout) != 0 || status != 0;
}
