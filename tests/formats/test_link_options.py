"""Command lines as linkers read them, and relocation tables as readelf reads them."""

import re

import pytest

from conformance.arch import architectures
from conformance.arch.relocations import relocators_for
from conformance.formats.cursor import Cursor
from conformance.formats.dynamic import relr_addresses
from conformance.formats.elf import Elf
from conformance.formats.link_command import parse_link_command
from conformance.formats.link_options import ALIASES, DOUBTED, MODELLED, NO_EFFECT
from conformance.formats.packed_relocations import expand_crel
from conformance.formats.response_files import expand_response_files
from tests.support import ROOT, binutil, output_of, pinned
from tests.support.links import LINKERS


@pytest.mark.parametrize(
    ("line", "items"),
    [
        ("--gc-section a.o", [("gc-sections", None), ("", "a.o")]),
        ("-flavor gnu -end-lib", [("flavor", "gnu"), ("end-lib", None)]),
        (
            "--pack-dyn-relocs relr --threads 4 --threads a.o",
            [("pack-dyn-relocs", "relr"), ("threads", "4"), ("threads", None), ("", "a.o")],
        ),
        (
            "-Trodata-segment=0x1000 -Tscript -lto -omagic",
            [("Trodata-segment", "0x1000"), ("script", "script"), ("library", "to"), ("output", "magic")],
        ),
        ("-( -ufoo -) -EL", [("start-group", None), ("undefined", "foo"), ("end-group", None), ("EL", None)]),
    ],
)
def test_words(line, items):
    command = parse_link_command(line.split())
    assert (command.items, command.unknown) == (items, [])


def test_an_ambiguous_or_new_option_is_unknown():
    assert parse_link_command(["--gc", "--novel=1", "--lto-O2"]).unknown == ["--gc", "--novel=1"]


def options_in_help(linker):
    """Each as a user would write it, whether it has a line of its own or shares one."""
    options = set()
    for usage in re.findall(r"(?m)^ {2,4}(-\S.*?)(?: {2,}|$)", output_of(pinned(linker), "--help")):
        options.update(re.findall(r"(?:^|, )(-z ?[a-z][\w-]*|--?[A-Za-z(-)][\w-]*)", usage))
    keywords = {option.replace("-z ", "-z") for option in options}
    # GNU ld lists these in braces.
    levels = {f"-zx86-64-{level}" for level in ("baseline", "v2", "v3", "v4")}
    return (keywords | levels) - {"-z", "-zoption", "-zkeyword", "-zx86-64-"}


@pytest.mark.parametrize("linker", [*LINKERS, "lld-19", "gnu-ld-2.45.1-aarch64", "gnu-ld-2.45.1-riscv64"])
def test_every_option_in_a_linkers_help_is_on_one_of_the_three_lists(linker):
    options = options_in_help(linker)
    assert len(options) > 150
    assert [option for option in sorted(options) if parse_link_command([option, "1"]).unknown] == []


def test_no_option_is_on_two_lists():
    assert not MODELLED & NO_EFFECT
    assert not (MODELLED | NO_EFFECT) & DOUBTED.keys()
    assert not (MODELLED | NO_EFFECT | DOUBTED.keys()) & ALIASES.keys()


def test_every_modelled_option_is_read_somewhere():
    folders = ("arch", "formats", "linkmodel", "rules")
    paths = [path for folder in folders for path in (ROOT / "conformance" / folder).rglob("*.py")]
    source = "".join(path.read_text() for path in paths if path.name != "link_options.py")
    names = {name.removeprefix("z:") for name in MODELLED}
    assert sorted(name for name in names if not re.search(f'"(no-)?{name}=?"', source)) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_response_files(tmp_path, encoding):
    (tmp_path / "inner").write_text("-o out\r\n", encoding=encoding)
    (tmp_path / "outer").write_text(r"""'it\'s.o' "a b".o c\ d.o @inner @absent""", encoding=encoding)
    assert expand_response_files(["@outer"], tmp_path) == ["it's.o", "a b.o", "c d.o", "-o", "out", "@absent"]


def test_crel():
    """The bytes are what llvm-mc 22 wrote, and the entries what it writes without --crel."""
    assert expand_crel(Cursor(bytes.fromhex("240f01047c29019f13017e05277e7f76"), "little"), 8) == [
        (1, 0x100000004, -4),
        (6, 0x200000004, -4),
        (313, 0x300000002, 1),
        (317, 0x100000001, -9),
    ]


def test_relr_agrees_with_readelf(workshop):
    source = workshop.assemble(".data\n.balign 8\nhere: .rept 100\n.quad here, 0, here\n.endr\n.zero 4096\n.quad here")
    path = workshop.link(source, "-shared", "-z", "pack-relative-relocs")
    listed = re.findall(r"([0-9a-f]{16}) +here", output_of(binutil("readelf"), "-rW", path))
    assert relr_addresses(Elf.open(path)) == [int(address, 16) for address in listed] != []


RELOCATORS = [one for machine in architectures() for one in relocators_for(machine).values()]
NOT_IN_BINUTILS = {"R_AARCH64_PLT32", "R_AARCH64_GOTPCREL32", "R_RISCV_PLT32", "R_RISCV_GOT32_PCREL"}
NOT_IN_BINUTILS |= {"R_ARM_THM_ALU_ABS_G3"}  # It adds _NC, which the ABI does not.


@pytest.mark.parametrize("relocator", RELOCATORS, ids=lambda relocator: type(relocator).__name__)
def test_type_names_agree_with_readelf(relocator, workshop):
    flags = ["--32"] if relocator.word_size == 4 else []
    path = workshop.folder / "types.o"
    (workshop.folder / "types.s").write_text(".data\n" + ".dc.a elsewhere\n" * len(relocator.types))
    output_of(pinned("gnu-as-2.46.1"), *flags, workshop.folder / "types.s", "-o", path)
    data = bytearray(path.read_bytes())
    table = Elf(bytes(data)).sections_of_type(4, 9)[0]
    data[18:20] = relocator.machine.to_bytes(2, "little")
    for position, number in enumerate(relocator.types):
        info = table.offset + position * table.entry_size + relocator.word_size
        data[info : info + (1 if flags else 4)] = number.to_bytes(1 if flags else 4, "little")
    path.write_bytes(data)
    listed = re.findall(r"\bR_\w+|unrecognized", output_of(binutil("readelf"), "-rW", path))
    ours = [one.name for one in relocator.types.values()]
    assert {name for name, theirs in zip(ours, listed, strict=True) if name != theirs} <= NOT_IN_BINUTILS
