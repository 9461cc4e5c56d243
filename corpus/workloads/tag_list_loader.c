// Finds for how many headers the kernel's verifier accepts each program of tag_list.bpf.c.
// Usage: loader OBJECT HEADER OTHER-HEADER TAGS-PER-HEADER MOST-HEADERS PROGRAM...
// Prints "PROGRAM HEADERS OUTCOME" for each try, after a line with the kernel's release.
// A try that takes too long has the outcome "slow", and is the last.

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { REJECTED = -2, PATIENCE_SECONDS = 20 };
struct header { unsigned char bytes[64]; size_t size; };
static struct header same, other;
static const char *object_path;
static unsigned tags_per_header;

static void give_up(const char *what, int error) {
    printf("\ncannot %s: %s\n", what, strerror(error));
    exit(1);
}

static void stop_waiting(int signal) {
    _exit(write(STDOUT_FILENO, "slow\n", 5) < 0);
}

static void read_header(const char *path, struct header *header) {
    FILE *file = fopen(path, "rb");
    if (!file) give_up("read a header", errno);
    header->size = fread(header->bytes, 1, sizeof header->bytes, file);
    fclose(file);
}

static char *data_of(struct bpf_object *object, const char *section, size_t needed) {
    struct bpf_map *map = bpf_object__find_map_by_name(object, section);
    size_t size = 0;
    char *start = map ? (char *)bpf_map__initial_value(map, &size) : NULL;
    if (!start || size < needed) give_up("fill the program's data", ENOSPC);
    return start;
}

static int run(const char *name, unsigned count, const struct header *last) {
    struct bpf_object *object = bpf_object__open(object_path);
    if (!object) give_up("open the BPF object", errno);
    struct bpf_program *program, *chosen = bpf_object__find_program_by_name(object, name);
    bpf_object__for_each_program(program, object) bpf_program__set_autoload(program, program == chosen);

    unsigned bound = count * tags_per_header, size = count * same.size;
    memcpy(data_of(object, ".rodata", sizeof bound), &bound, sizeof bound);
    char *input = data_of(object, ".data", sizeof size + size);
    memcpy(input, &size, sizeof size);
    for (unsigned i = 0; i < count; i++)
        memcpy(input + sizeof size + i * same.size, i + 1 < count ? same.bytes : last->bytes, same.size);

    int result = REJECTED, error = -bpf_object__load(object);
    if (!error) {
        LIBBPF_OPTS(bpf_test_run_opts, request);
        if ((error = -bpf_prog_test_run_opts(bpf_program__fd(chosen), &request))) give_up("run a BPF program", error);
        result = request.retval;
    } else if (error != E2BIG && error != EFAULT && error != EACCES && error != EINVAL) {
        give_up("load a BPF program", error);
    }
    bpf_object__close(object);
    return result;
}

// The loop must read every tag of equal headers, and notice a last header that differs.
static int works(const char *name, unsigned count) {
    printf("%s %u ", name, count);
    alarm(PATIENCE_SECONDS);
    int tags = run(name, count, &same);
    int right = tags == (int)(count * tags_per_header) && (count == 1 || run(name, count, &other) == -1);
    alarm(0);
    puts(right ? "ok" : tags == REJECTED ? "rejected" : "misread");
    return right;
}

int main(int argc, char **argv) {
    struct utsname system;
    if (argc < 7 || uname(&system)) return 2;
    libbpf_set_print(NULL);
    setbuf(stdout, NULL);
    signal(SIGALRM, stop_waiting);
    object_path = argv[1];
    read_header(argv[2], &same);
    read_header(argv[3], &other);
    tags_per_header = atoi(argv[4]);
    printf("%s\n", system.release);
    // Powers of ten only: a rejection comes after a million verified instructions, which is slow.
    for (int i = 6; i < argc; i++)
        for (unsigned count = 1; count <= (unsigned)atoi(argv[5]) && works(argv[i], count);) count *= 10;
    return 0;
}
