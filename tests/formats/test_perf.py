"""The perf.data reader, on made-up recordings. test_real_samples.py has perf's own."""

import contextlib
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.formats.cursor import Malformed
from conformance.formats.perf import events as e
from conformance.formats.perf.framing import Truncated
from conformance.formats.perf.ordering import in_time_order
from conformance.formats.perf.recording import Recording
from conformance.formats.perf.records import Exec, Exit, Fork, Lost, Mapping, Sample
from conformance.jobs.unwind.processes import Process, Processes
from tests.support import output_of, program
from tests.support.unwind_recordings import COUNTERS, DATA_SRC, HW_INDEX, USUAL_FIELDS, Writer, opened

OPTIONAL = (e.IP, e.TID, e.TIME, e.ADDR, e.READ, e.CALLCHAIN, e.ID, e.CPU, e.PERIOD, e.STREAM_ID, e.RAW)
OPTIONAL += (e.BRANCH_STACK, e.IDENTIFIER, DATA_SRC)


def samples_of(recording):
    return [record for record in recording.records() if isinstance(record, Sample)]


def small(count=3, **settings):
    writer = Writer(**settings)
    writer.map(0x1000, 0x1000, "/bin/some")
    for number in range(count):
        writer.sample([number, 2, 3], b"stack of 13 b")
    return writer


@settings(max_examples=300)
@given(
    st.sets(st.sampled_from(OPTIONAL)).map(sum),
    st.integers(0, 31),
    st.sampled_from([0, HW_INDEX, COUNTERS, HW_INDEX | COUNTERS]),
    st.sampled_from("<>"),
    st.sampled_from([Writer.file, Writer.piped]),
    st.none() | st.tuples(st.integers(1, 200), st.sampled_from([81, 83])),
)
def test_every_layout_and_container(fields, read_format, branch_format, order, container, compression):
    fields |= e.REGS_USER | e.STACK_USER
    writer = small(fields=fields, read_format=read_format, branch_format=branch_format, order=order)
    if compression:
        writer.compress(*compression)
    recording = opened(container(writer))
    mapping, *samples = recording.records()
    assert (recording.damage, recording.architecture, mapping.path) == (None, "x86_64", "/bin/some")
    assert [(sample.registers, sample.stack) for sample in samples] == [((n, 2, 3), b"stack of 13 b") for n in range(3)]
    assert [record.time for record in (mapping, *samples)] == ([1, 2, 3, 4] if fields & e.TIME else [0] * 4)


@pytest.mark.parametrize("order", "<>")
def test_perf_reads_the_made_up_layout_as_we_do(tmp_path, order):
    fields = USUAL_FIELDS | sum(OPTIONAL) & ~e.READ
    (tmp_path / "data").write_bytes(small(fields=fields, branch_format=HW_INDEX, order=order).file())
    dump = output_of(program("perf"), "report", "-D", "-i", tmp_path / "data")
    lines = [line.split() for line in dump.splitlines()]
    assert [int(words[2], 16) for words in lines if words[:2] == ["....", "BP"]] == [0, 1, 2]
    assert dump.count("ustack: size 13,") == 3


@pytest.mark.parametrize("container", [Writer.file, Writer.piped])
def test_a_cut_anywhere_gives_the_samples_before_it(container):
    writer = small()
    whole = container(writer)
    ends = [whole.index(record) + len(record) for record in writer.records]
    for size in range(whole.index(writer.records[0]) + 1, len(whole)):
        recording = opened(whole[:size])
        assert len(samples_of(recording)) == sum(end <= size for end in ends[1:])
        assert isinstance(recording.damage, Truncated) != (container is Writer.piped and size in ends)


def test_a_file_that_perf_never_finished_is_read():
    data = bytearray(small().file()[:-88])
    data[48:56] = bytes(8)
    recording = opened(bytes(data))
    assert len(samples_of(recording)) == 3
    assert "unfinished" in recording.damage.problem


def test_a_short_register_block_is_an_error():
    writer = small(1, mask=0xFF0FFF)
    recording = opened(writer.file())
    assert samples_of(recording) == []
    assert "mask 0xff0fff needs 20" in recording.damage.problem


@pytest.mark.parametrize(("kind", "layout"), [(66, "I4x"), (71, "Q32x")])
def test_payloads_outside_a_records_size_are_skipped(kind, layout):
    writer = small()
    writer.records.insert(1, writer.framed(kind, writer.pack(layout, 24)) + bytes(24))
    assert len(samples_of(opened(writer.piped()))) == 3


@settings(max_examples=400)
@given(st.sampled_from([Writer.file, Writer.piped]), st.booleans(), st.data())
def test_any_damage_gives_records_or_malformed(container, compressed, data):
    writer = small(fields=USUAL_FIELDS | sum(OPTIONAL), read_format=15)
    if compressed:
        writer.compress(50, 81)
    damaged = bytearray(container(writer))
    for _ in range(data.draw(st.integers(1, 4))):
        at, patch = data.draw(st.integers(0, len(damaged) - 1)), data.draw(st.binary(min_size=1, max_size=8))
        damaged[at : at + len(patch)] = patch
    with contextlib.suppress(Malformed):
        assert len(list(opened(bytes(damaged)).records())) <= len(damaged) // 8


def test_records_wait_one_whole_round():
    rounds = [[1, 2, 2, 3, 4], [3, 4, 5, 5, 6, 7], [6, 7, 8, 9, 10]]
    stream = [record for times in rounds for record in (*(Lost(time, 0) for time in times), None)]
    assert [record.time for record in in_time_order(stream)] == sorted(time for times in rounds for time in times)


def test_without_rounds_only_so_much_is_held():
    stream = iter([Lost(time, 0) for time in range(1, 1000)])
    next(in_time_order(stream, limit=100_000))
    assert len(list(stream)) > 900


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(rounds):
        writer = Writer()
        for _ in range(rounds):
            for _ in range(20):
                writer.sample([1, 2, 3], bytes(4000))
            writer.add(68, b"")
        (tmp_path / "data").write_bytes(writer.file())
        with (tmp_path / "data").open("rb") as stream:
            tracemalloc.start()
            assert sum(1 for _ in Recording(stream.read(16), stream).records()) == 20 * rounds
            highest = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return highest

    assert peak(100) < 1.5 * peak(10)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 12), st.booleans()), max_size=12))
def test_a_later_mapping_covers_earlier_ones(mappings):
    process, model = Process(set()), {}
    for number, (start, size, executable) in enumerate(mappings):
        process.map(Mapping(0, 1, start, start + size, 100, str(number), executable))
        model |= {start + at: (str(number), 100 + at) if executable else None for at in range(size)}
    for address in range(45):
        found = process.mapping_at(address)
        assert (found and (found.path, found.offset + address - found.start)) == model.get(address)


def test_fork_copies_exec_clears_and_the_last_exit_forgets():
    processes = Processes()

    def path_in(pid, tid):
        mapping = processes.of(Sample(0, pid, tid, False, 0, 0, (), b"")).mapping_at(5)
        return mapping and mapping.path

    for record in Mapping(0, 1, 0, 9, 0, "a", True), Fork(0, 2, 2, 1, False), Fork(0, 1, 3, 1, False), Exit(0, 1, 1):
        processes.apply(record)
    assert (path_in(1, 3), path_in(2, 2)) == ("a", "a")
    processes.apply(Exec(0, 2))
    assert (path_in(1, 3), path_in(2, 2)) == ("a", None)
    processes.apply(Exit(0, 1, 3))
    assert path_in(1, 3) is None
