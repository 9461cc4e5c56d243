// The program whose SFrame tables the layout study rewrites. It is linked but never run, and needs no library.
// UNIT is 1 or 2. Each other macro adds what one of the study's links is about.

#define OUTLINED __attribute__((noinline))

extern volatile long sink;
long sum(long count);
long walk(long depth);
long scratch(long size);
[[noreturn]] void give_up(long code) __attribute__((cold));

// Emitted in a COMDAT group by every unit that uses it.
template <int Slots> OUTLINED long fold(long seed) {
    volatile long slots[Slots];
    for (int i = 0; i < Slots; i++) slots[i] = walk(seed + i);
    return slots[seed % Slots];
}

#if UNIT == 1

volatile long sink;
long second_unit(long seed);

extern "C" void _start() {
    sink = sum(sink) + fold<4>(sink) + fold<40>(sink) + second_unit(sink);
    give_up(sink);
}

// For --gc-sections to remove.
extern "C" long unused_first(long seed) { return sum(seed) * walk(seed); }

#ifdef SECOND_CODE_SECTION
// Between the other functions in the object, but in an output section of its own.
__attribute__((section("early_code")))
#endif
OUTLINED long sum(long count) {
    long total = 0;
    while (count--) total += scratch(count) ^ walk(total);
    return total;
}

// The twin of `right` in the other unit, for --icf.
OUTLINED long left(long seed) { return walk(seed) + scratch(seed) * 3; }

#else

long left(long seed);
OUTLINED long right(long seed) { return walk(seed) + scratch(seed) * 3; }

OUTLINED long scratch(long size) {
    auto *bytes = static_cast<volatile char *>(__builtin_alloca(size));
    bytes[0] = sink;
    return bytes[size / 2] + walk(size - 1);
}

// Goes to .text.unlikely, which some linkers place before the other code.
OUTLINED void give_up(long code) {
    for (;;) sink = walk(code);
}

OUTLINED long walk(long depth) {
    volatile long large[5000];
    if (depth < 0) give_up(depth);
    large[depth % 5000] = sink;
    return depth ? walk(depth - 1) * large[7] : 1;
}

extern "C" long unused_second(long seed) { return scratch(seed) - sum(seed); }

long second_unit(long seed) {
#ifdef DUPLICATES
    seed += fold<4>(seed) * fold<40>(seed);
#endif
    return left(seed) - right(seed) + fold<9>(seed);
}

#endif
