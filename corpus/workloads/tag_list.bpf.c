// Checks concatenated tag-list headers, as a BPF stack tracer would have to: each tag must have one value throughout.
// A program returns the number of tags that it read, or -1. They are run once by request, and attached to nothing.

#define SECTION(name) __attribute__((section(name), used))
#define CAPACITY (1 << 21)
#define KNOWN_TAGS 8

// The loader sets these two. The verifier knows `bound`, and nothing of the input.
const volatile unsigned bound SECTION(".rodata") = 1;
struct { unsigned size; unsigned char bytes[CAPACITY + 8]; } input SECTION(".data") = {1};

// Kept in memory that the verifier does not track, so that the paths through one turn of a loop join again.
volatile struct { unsigned at, tags, differ, seen[KNOWN_TAGS], value[KNOWN_TAGS]; } state;

static long (*bpf_loop)(unsigned turns, void *callback, void *context, unsigned long flags) = (void *)181;

// Without a branch, since the verifier limits those too.
static inline __attribute__((always_inline)) void read_tag(void) {
    const unsigned char *entry = input.bytes + (state.at & (CAPACITY - 1));
    unsigned tag = entry[0] & (KNOWN_TAGS - 1), length = entry[1];
    unsigned value = *(const unsigned *)(entry + 2) & ((1UL << 8 * (length & 7)) - 1);
    state.differ |= state.seen[tag] & (state.value[tag] ^ value);
    state.seen[tag] = ~0U;
    state.value[tag] = value;
    state.at += 2 + length;
    state.tags++;
}

static inline __attribute__((always_inline)) int result(void) {
    return state.differ || state.at != input.size ? -1 : state.tags;
}

SECTION("syscall") int plain_loop(void *context) {
    const unsigned turns = bound;
    for (unsigned turn = 0; turn < turns && state.at < input.size; turn++) read_tag();
    return result();
}

static long one_turn(unsigned turn, void *context) {
    read_tag();
    return state.at >= input.size;
}

SECTION("syscall") int helper_loop(void *context) {
    bpf_loop(bound, one_turn, 0, 0);
    return result();
}
