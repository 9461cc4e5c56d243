"""Rules for a library that turns a sample's register block into DWARF registers. `bench unwind-registers` runs them."""

from collections.abc import Mapping

from conformance.arch import architectures
from conformance.arch.unwind import perf_register_tables
from conformance.model.citations import linux_file, practice
from conformance.model.finding import Finding, Findings, fail, ok, unsupported
from conformance.model.sampling import RegisterBlock, RegisterReading, register_rule
from conformance.model.vocabulary import Level

_PERF_ABI = practice(
    "the order of Linux's perf_event.h (PERF_SAMPLE_REGS_USER) and asm/perf_regs.h, and each psABI's DWARF numbers",
    linux_file("include/uapi/linux/perf_event.h"),
)


@register_rule(
    "unwind.sampled-registers-map-to-dwarf",
    Level.ERROR,
    _PERF_ABI,
    breaks="any frame whose CFA or return address is kept in one of the misplaced registers",
    remedy="count a slot for every bit of the mask, and mark unused slots with something other than 0",
)
def sampled_registers_map_to_dwarf(reading: RegisterReading) -> Findings:
    """Each sampled general register has its value under its DWARF number.

    A block has one value for each bit of the mask, lowest first, also for bits that the reader has no use for.
    The sample's ABI chooses the numbering. Mistakes hide well, because FP, SP and PC come early in the block on
    x86, and most frames need no more. A library that refuses a mask is `unsupported`, not wrong.
    """
    if reading.registers is None:
        yield _refusal(reading)
        return
    expected = _expected(reading.block)
    yield from _differences(reading, {n: expected[n] for n in reading.registers if n in expected}, "misplaced")


@register_rule(
    "unwind.unsampled-registers-are-unknown",
    Level.WARNING,
    practice("libdwfl.h: dwfl_frame_reg has a result for a register whose value is unknown"),
    breaks="walks that need such a register, which go on from a made-up value where they should stop",
)
def unsampled_registers_are_unknown(reading: RegisterReading) -> Findings:
    """A register that is not in the mask is reported as unknown.

    Zero is a value like any other, and as a frame pointer or return address it even looks like the end of the stack.
    """
    if reading.registers is None:
        yield _refusal(reading)
        return
    sampled = _expected(reading.block)
    yield from _differences(reading, {number: None for number in reading.registers if number not in sampled}, "made-up")


@register_rule(
    "unwind.register-mapping-follows-each-sample",
    Level.ERROR,
    _PERF_ABI,
    breaks="a session that sees both 32-bit and 64-bit samples, or events with different masks",
    remedy="key a cached mapping on the machine, the ABI and the mask together",
)
def register_mapping_follows_each_sample(reading: RegisterReading) -> Findings:
    """A sample is read the same way whatever samples came before it.

    Each sample carries its own ABI, and one event's mask serves 32-bit and 64-bit tasks alike.
    The reading is compared with the library's own in a new session, so a mapping that is always wrong fails once.
    """
    if reading.registers is None or reading.alone is None:
        yield _refusal(reading)
    else:
        yield from _differences(reading, reading.alone, "stale-mapping")


@register_rule(
    "unwind.short-register-block-refused",
    Level.WARNING,
    practice("perf_event.h gives a block one value for each mask bit, so a shorter one is damaged"),
    breaks="readers of damaged recordings, which take whatever follows the block for a register",
)
def short_register_block_refused(reading: RegisterReading) -> Findings:
    """A block with fewer values than its mask has bits is an error, or the missing registers are unknown.

    The test puts a recognisable value just past the block's end. Reporting it shows a read out of bounds.
    """
    block = reading.block
    if reading.registers is None:
        yield ok()
        return
    beyond = block.values[len(block.values) - block.missing :]
    absent = {number: value for number, value in _expected(block).items() if value in beyond}
    cause = "read-past-end" if any(reading.registers.get(n) == value for n, value in absent.items()) else "made-up"
    yield from _differences(reading, dict.fromkeys(absent), cause)


def _expected(block: RegisterBlock) -> dict[int, int]:
    numbers = perf_register_tables()[block.machine, block.abi].dwarf_numbers
    return {number: block.value_of(bit) for bit, number in numbers.items() if block.mask >> bit & 1}


def _refusal(reading: RegisterReading) -> Finding:
    return unsupported(f"{reading.implementation} refuses {reading.block}", cause="refused")


def _differences(reading: RegisterReading, expected: Mapping[int, int | None], cause: str) -> Findings:
    block, found = reading.block, reading.registers or {}
    architecture = architectures()[perf_register_tables()[block.machine, block.abi].machine]
    names = architecture.register_names
    holders = {value: f"{names[number]}'s value" for number, value in _expected(block).items() if number in names}
    slots = {value: f"the value of mask bit {value - block.value_of(0)}" for value in block.values}

    def describe(value: int | None) -> str:
        return "unknown" if value is None else holders.get(value) or slots.get(value, f"{value:#x}")

    context = str(block) + "".join(f", after {earlier}" for earlier in reading.earlier)
    context += f", {block.missing} value short" if block.missing else ""
    for number, value in expected.items():
        if found.get(number) == value:
            yield ok()
        else:
            name = architecture.register_name(number)
            message = f"{context}: {name} is {describe(found.get(number))}; it should be {describe(value)}"
            yield fail(message, cause=cause, register=number, mask=f"{block.mask:#x}", abi=block.abi)
