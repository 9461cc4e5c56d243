"""Each kind of difference is shown on one pair of files, and is absent from its sound twin."""

import itertools
import json
import random
import shutil
import struct

import pytest

import conformance
from conformance.formats import dynamic
from conformance.formats.cfi import frame_table
from conformance.formats.elf import Elf
from conformance.formats.symbols import defined_symbols
from tests.meaning.conftest import LIBRARY
from tests.support import compiler_with, elfconform, output_of, pinned

JUMP_LABEL = r"""
__attribute__((used)) static long key[2], spare[2] = {1};
void f(void) {
    asm("1: .byte 0x0f,0x1f,0x44,0,0; 2: .pushsection __jump_table,\"aw\"; .balign 8;"
        ".long 1b-., 2b-.; .quad key-.; .popsection");
}
"""
LINKERS = ("gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4")


def harm(first, second):
    return {one.cause for one in conformance.compare(first, second).harmful}


def damaged(path, change):
    """`change` gets the file, and gives offsets and bytes."""
    data = bytearray(path.read_bytes())
    for offset, new in change(Elf(bytes(data))):
        data[offset : offset + len(new)] = new
    copy = path.with_name("damaged")
    copy.write_bytes(data)
    return copy


def address(elf, name):
    return defined_symbols(elf)[name].value


def at(elf, name, offset=0):
    return elf.file_offset(address(elf, name) + offset)


def word(value):
    return struct.pack("<Q", value)


def addend_of(elf, place):
    table = elf.section(".rela.dyn")
    rows = list(struct.iter_unpack("<QQq", elf.data(table)))
    return table.offset + 24 * [row[0] for row in rows].index(place) + 16


def tag_at(elf, tag):
    return elf.section(".dynamic").offset + 16 * [one for one, _ in dynamic.dynamic_entries(elf)].index(tag)


def call_of_left(elf):
    start = address(elf, "choose")
    code = elf.read_at(start, 64)
    ends = (end for end in range(5, 64) if code[end - 5] == 0xE8)
    return next(
        start + end for end in ends if start + end + struct.unpack_from("<i", code, end - 4)[0] == address(elf, "left")
    )


def swapped_constructors(elf):
    array = elf.section(".init_array").address
    return [
        (addend_of(elf, array + 8), word(address(elf, "second"))),
        (addend_of(elf, array + 16), word(address(elf, "first"))),
    ]


def bent_call(elf):
    end = call_of_left(elf)
    return [(elf.file_offset(end - 4), struct.pack("<i", address(elf, "right") - end))]


def segment_flags(elf, chosen, flags):
    return [(elf.phoff + 56 * next(filter(chosen, elf.segments)).index + 4, bytes([flags]))]


def lost_fde(elf):

    return [(frame_table(elf).at(address(elf, "choose")).offset + 12, bytes(4))]


def renamed(elf, old, new):
    table = elf.section(".dynstr")
    return [(table.offset + elf.data(table).index(b"\0" + old + b"\0") + 1, new)]


FAULTS = {
    "data": lambda elf: [(at(elf, "others", 4), b"\x07")],
    "leads-elsewhere": lambda elf: [(addend_of(elf, address(elf, "pointer")), word(address(elf, "hidden_two")))],
    "constructor-order": swapped_constructors,
    "start": lambda elf: [(tag_at(elf, dynamic.Tag.INIT) + 8, word(address(elf, "left")))],
    "export-lost": lambda elf: renamed(elf, b"spare", b"spire"),
    "permission-lost": lambda elf: segment_flags(elf, lambda one: one.type == 1 and one.executable, 4),
    "stack": lambda elf: segment_flags(elf, lambda one: one.type == 0x6474E551, 7),
    "unwind-lost": lost_fde,
    "probe": lambda elf: [(elf.section(".note.stapsdt").offset + 20, word(address(elf, "other")))],
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named_in_one_link_and_between_two(cause, shop):
    own, other = shop.link("own.so"), shop.link("other.so", linker="lld-22")
    faulty = damaged(own, FAULTS[cause])
    assert harm(other, own) == set()
    assert cause in harm(own, faulty)
    assert cause in harm(other, faulty)


def test_a_call_that_leads_to_another_function(shop):
    own, other = shop.link("own.so"), shop.link("other.so", linker="mold-2.40.4")
    faulty = damaged(own, bent_call)
    assert [one.change for one in conformance.compare(other, faulty).harmful] == ["in choose: left -> right"]
    assert harm(own, faulty) == {"code"}


def test_a_changed_byte_is_found_in_stripped_files(shop):
    own = shop.link("own.so")
    faulty = shop.edited(damaged(own, bent_call), "strip")
    shutil.copy(faulty, shop.folder / "faulty")
    assert harm(shop.edited(own, "strip"), shop.folder / "faulty") == {"code"}


def test_a_name_that_shares_bytes_with_the_run_path(shop):
    own = shop.link("own.so")
    found = conformance.compare(own, damaged(own, lambda elf: renamed(elf, b"plugins", b"XXXXXXX")))
    assert {"plugins: needed -> absent", "XXXXXXX: absent -> needed"} <= {one.change for one in found.harmful}


def test_binding_a_reference_at_link_time(shop):
    found = conformance.compare(shop.link("open.so"), shop.link("bound.so", "-Wl,-Bsymbolic", linker="lld-22"))
    assert {one.name for one in found.harmful if one.cause == "interposition"} >= {"exported", "in other"}


@pytest.mark.parametrize(
    "argv",
    [
        ("strip",),
        ("strip", "--strip-debug", "-R", ".comment"),
        ("eu-strip", "-g"),
        ("llvm-strip", "--strip-debug"),
        ("objcopy", "--compress-debug-sections"),
        ("llvm-objcopy", "--add-gnu-debuglink=lib.c"),
        ("patchelf", "--set-soname", "libdemo.so.1"),
        ("dwz",),
        ("debugedit", "-i", "-b", ".", "-d", "/usr/src/demo"),
    ],
    ids=" ".join,
)
def test_what_a_tool_is_asked_to_do_passes(argv, shop):
    own = shop.link("own.so", inputs=("lib.o", shop.compile("more", "int more(int n) { return n; }").name))
    found = conformance.compare(own, shop.edited(own, *argv))
    assert found.harmful == []
    assert found.differences


@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-static"])
def test_sound_linkers_agree(kind, shop):
    main = (
        "int choose(void); extern char **environ; int plugins(void) { return !environ; } int main(void) { choose(); }"
    )
    shop.compile("main", main, *["-fno-pic"] * (kind != "-pie"))
    # LLD and mold take archive members, and so their constructors, in another order.
    linkers = LINKERS[:2] if kind == "-static" else LINKERS
    outputs = [shop.link(f"by-{name}", linker=name, inputs=("main.o", "lib.o"), kind=kind) for name in linkers]
    for first, second in itertools.permutations(outputs, 2):
        assert conformance.compare(first, second).harmful == [], (first, second)


@pytest.mark.parametrize("triple", ["aarch64-linux-gnu", "riscv64-linux-gnu", "i686-linux-gnu"])
def test_calls_are_followed_on_other_targets(triple, shop):
    compiler = compiler_with(f"{triple}-gcc", "libc.so")
    source = LIBRARY.replace("#include <sys/sdt.h>", "#define STAP_PROBE(...)")
    for name, text in {
        "right": source,
        "wrong": source.replace("left() + own", "right() + own") + "void *keep = left;",
    }.items():
        (shop.folder / f"{name}.c").write_text(text)
        output_of(compiler, "-O1", "-fPIC", "-c", f"{name}.c", cwd=shop.folder)
        output_of(compiler, "-nostdlib", "-shared", "-Wl,--build-id", f"{name}.o", "-o", f"{name}.so", cwd=shop.folder)
    output_of(pinned("lld-22"), "-shared", "right.o", "-o", "other.so", cwd=shop.folder)
    other, right, wrong = (shop.folder / f"{name}.so" for name in ("other", "right", "wrong"))
    assert harm(other, right) == set()
    assert "in choose: left -> right" in [one.change for one in conformance.compare(other, wrong).harmful]


def test_stale_debug_information(shop):
    shop.compile("lib", LIBRARY, "-fno-asynchronous-unwind-tables")
    own, moved = shop.link("own.so"), shop.link("moved.so", "-Wl,-Ttext=0x20000")
    assert harm(own, moved) == set()

    def stale(name):
        return lambda elf: [(elf.section(name).offset, Elf.open(own).data(Elf.open(own).section(name)))]

    assert harm(own, damaged(moved, stale(".debug_frame"))) == {"unwind-lost"}
    assert harm(own, damaged(moved, stale(".debug_line"))) == {"debug-lines"}
    assert harm(own, damaged(moved, lambda elf: [(elf.section(".debug_abbrev").offset, bytes(64))])) == {
        "debug-unreadable"
    }


def test_lost_probes_and_jump_labels(shop):
    own = shop.link("own.so")
    assert harm(own, shop.edited(own, "objcopy", "-R", ".note.stapsdt")) == {"probe"}
    shop.compile("lib", JUMP_LABEL)
    own, other = shop.link("own.so"), shop.link("other.so", linker="lld-22")
    table = Elf.open(own).section("__jump_table")
    rekeyed = damaged(
        own, lambda elf: [(table.offset + 8, struct.pack("<q", address(elf, "spare") - table.address - 8))]
    )
    assert (harm(other, own), harm(other, rekeyed)) == (set(), {"jump-label", "rule"})


def test_objects(shop):
    own = shop.compile("macros", "int shared_count; int main(void) { return shared_count; }", "-g3", "-fcommon")
    assert harm(own, shop.edited(own, "strip", "--strip-debug")) == set()
    assert harm(own, shop.edited(own, "objcopy", "--weaken-symbol=main")) == {"global"}
    assert "relocation" in harm(own, shop.edited(own, "objcopy", "--remove-relocations=.text"))
    assert harm(own, shop.edited(own, "objcopy", "--set-section-alignment", ".text=64")) == {"section-attributes"}
    assert harm(own, damaged(own, lambda elf: [(elf.section(".text").offset, b"\x90")])) == {"code"}
    emptied = damaged(own, lambda elf: [(elf.header_offset(elf.sections_of_type(17)[0]) + 32, word(4))])
    assert "empty-group" in harm(own, emptied)


def test_a_file_without_section_headers(shop):
    own = shop.link("own.so")
    bare = shop.edited(own, "llvm-strip", "--strip-sections")
    assert harm(own, bare) == set()
    assert harm(damaged(own, FAULTS["data"]), bare) == {"data"}
    with pytest.raises(conformance.UserError, match="without section headers"):
        conformance.compare(shop.link("other.so", linker="lld-22"), bare)


def test_the_command(shop):
    own = shop.link("own.so")
    faulty = damaged(own, lambda elf: renamed(elf, b"spare", b"\x1b[2J<"))
    same, differing = (elfconform("compare", own, other) for other in (own, faulty))
    assert (same.returncode, differing.returncode) == (0, 1)
    assert "spare: variable -> absent" in differing.stdout
    assert "\x1b" not in differing.stdout
    document = json.loads(elfconform("compare", "--format=json", own, faulty).stdout)
    assert document["harmful"] == sum(one["harmful"] for one in document["differences"]) > 0
    assert document["compared"]["references"] > 5


@pytest.mark.parametrize(
    ("data", "said"),
    [(lambda data: b"text", "not an ELF"), (lambda data: data[:4000], "past the end"), (None, "No such file")],
)
def test_bad_input_is_named(data, said, shop):
    own, bad = shop.link("own.so"), shop.folder / "bad"
    if data:
        bad.write_bytes(data(own.read_bytes()))
    done = elfconform("compare", own, bad)
    assert done.returncode == 2
    assert str(bad) in done.stderr
    assert said.lower() in done.stderr.lower()


def test_no_damage_gives_a_traceback(shop):

    chance, own = random.Random(1), shop.link("own.so")
    pairs = (own, own), (own, shop.link("other.so", linker="lld-22")), (shop.folder / "lib.o",) * 2
    outcomes = set()
    for first, second in pairs * 25:
        size = second.stat().st_size
        places = [
            chance.choice((chance.randrange(size), size - chance.randrange(1, 2400), chance.randrange(1800)))
            for _ in range(4)
        ]
        files = first, damaged(second, lambda _, places=places: [(place, chance.randbytes(1)) for place in places])
        try:
            outcomes.add(bool(conformance.compare(*files[:: chance.choice((1, -1))]).harmful))
        except conformance.UserError:
            outcomes.add(None)
    assert outcomes == {True, False, None}


def test_the_frame_and_the_display(shop):
    own = shop.link("own.so")
    found = conformance.compare(own, damaged(own, lambda elf: renamed(elf, b"spare", b"<b>x<")))
    assert found.to_frame().query("cause == 'export-lost'")["name"].tolist() == ["spare"]
    assert "&lt;b&gt;x" in found._repr_html_()
    assert "differ in meaning" in repr(found)
