"""`check` inside archives and packages that the formats' own tools wrote."""

import gzip
import shutil
import struct
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.jobs.check import inputs
from conformance.jobs.check.inputs import Found, Input, Unreadable, entries_of
from tests.support import output_of, program

LONG_NAME = "an-object-with-a-long-name.o"


@pytest.fixture
def folder(workshop):
    workshop.assemble(".byte 1", name="a")
    shutil.copy(workshop.folder / "a.o", workshop.folder / LONG_NAME)
    (workshop.folder / "notes.txt").write_text("not ELF")
    return workshop.folder


def found(path):
    entries = list(entries_of(Input(str(path), named=True)))
    assert not [entry for entry in entries if isinstance(entry, Unreadable)]
    return {e.name.removeprefix(f"{path.parent}/"): e.contents.whole() for e in entries if isinstance(e, Found)}


def errors(path):
    return [entry.message for entry in entries_of(Input(str(path), named=True)) if isinstance(entry, Unreadable)]


@pytest.mark.parametrize("command", [("ar", "rc"), ("ar", "rcT"), ("llvm-ar", "--format=bsd", "rc")])
def test_static_archives(folder, command):
    output_of(program(command[0]), *command[1:], "lib.a", "a.o", LONG_NAME, "notes.txt", cwd=folder)
    data = (folder / "a.o").read_bytes()
    assert found(folder / "lib.a") == {"lib.a!a.o": data, f"lib.a!{LONG_NAME}": data}


def test_members_with_one_name_stay_apart(folder):
    output_of(program("ar"), "qc", "lib.a", "a.o", "a.o", cwd=folder)
    assert list(found(folder / "lib.a")) == ["lib.a!a.o", "lib.a!a.o#2"]


@pytest.mark.parametrize(
    ("tool", "suffix"),
    [("tar", "tar"), ("gzip", "tar.gz"), ("xz", "tar.xz"), ("zstd", "tar.zst"), ("bzip2", "tar.bz2")],
)
def test_tar(folder, tool, suffix):
    program(tool)
    output_of(program("tar"), "caf", f"p.{suffix}", "./a.o", "notes.txt", cwd=folder)
    assert found(folder / f"p.{suffix}") == {f"p.{suffix}!a.o": (folder / "a.o").read_bytes()}


@pytest.mark.parametrize(("tool", "suffix"), [("gzip", "gz"), ("xz", "xz"), ("zstd", "zst")])
def test_compressed_file_keeps_its_name(folder, tool, suffix):
    output_of(program(tool), "-k", "a.o", cwd=folder)
    assert found(folder / f"a.o.{suffix}") == {f"a.o.{suffix}": (folder / "a.o").read_bytes()}


def test_deb_with_an_archive_inside(folder):
    (folder / "root/DEBIAN").mkdir(parents=True)
    (folder / "root/usr/lib").mkdir(parents=True)
    (folder / "root/DEBIAN/control").write_text("Package: p\nVersion: 1\nArchitecture: all\n")
    output_of(program("ar"), "rc", "root/usr/lib/lib.a", "a.o", cwd=folder)
    output_of(program("dpkg-deb"), "--build", "root", "p.deb", cwd=folder)
    assert list(found(folder / "p.deb")) == ["p.deb!usr/lib/lib.a!a.o"]


def test_rpm(folder):
    header = "Name: p\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%description\nd\n"
    (folder / "p.spec").write_text(
        f"{header}%install\ninstall -D {folder}/a.o %{{buildroot}}/usr/a.o\n%files\n/usr/a.o\n"
    )
    defines = [f"_topdir {folder}", f"_rpmdir {folder}", "_rpmfilename p.rpm", "__os_install_post %{nil}"]
    output_of(program("rpmbuild"), "-bb", *(f"--define={text}" for text in defines), "p.spec", cwd=folder)
    assert found(folder / "p.rpm") == {"p.rpm!usr/a.o": (folder / "a.o").read_bytes()}


def rpm_header(tags):
    index, data = b"", b""
    for tag, (kind, layout, values) in tags.items():
        index += struct.pack(">4I", tag, kind, len(data), len(values))
        data += struct.pack(f">{len(values)}{layout}", *values) if layout else b"".join(one + b"\0" for one in values)
    return b"\x8e\xad\xe8\x01\0\0\0\0" + struct.pack(">II", len(tags), len(data)) + index + data


def test_rpm_of_format_6(folder):
    """Its entries are indices into the header. Of two hard links, only the last has the bytes."""
    data = (folder / "a.o").read_bytes()
    tags = {
        1117: (8, "", [b"lib", b"first.o", b"link", b"last.o"]),
        1118: (8, "", [b"/usr/", b"/usr/lib/"]),
        1116: (4, "I", [0, 1, 1, 1]),
        1030: (3, "H", [0o40755, 0o100644, 0o120777, 0o100644]),
        5008: (5, "Q", [4096, len(data), 6, len(data)]),
        1095: (4, "I", [1] * 4),
        1096: (4, "I", [1, 2, 3, 2]),
        1037: (4, "I", [0] * 4),
    }
    bodies = {0: b"", 2: b"last.o\0\0", 1: b"", 3: data}
    payload = b"".join(b"07070X%08x\0\0%s" % entry for entry in bodies.items()) + b"070701".ljust(124, b"0")
    package = b"\xed\xab\xee\xdb".ljust(96, b"\0") + rpm_header({}) + rpm_header(tags)
    (folder / "p.rpm").write_bytes(package + gzip.compress(payload))
    assert found(folder / "p.rpm") == {"p.rpm!usr/lib/last.o": data}
    (folder / "p.rpm").write_bytes(package + gzip.compress(payload.replace(b"X00000003", b"X00000009")))
    assert "names no file" in errors(folder / "p.rpm")[0]


def test_wheel_and_conda(folder):
    program("zstd")
    output_of(program("tar"), "caf", "pkg-p.tar.zst", "a.o", cwd=folder)
    for name, member in (("p.whl", "a.o"), ("p.conda", "pkg-p.tar.zst")):
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(folder / member, member)
        assert list(found(folder / name)) == [f"{name}!a.o"]


def test_truncated_archive_keeps_its_whole_members(folder):
    output_of(program("ar"), "rc", "lib.a", "a.o", LONG_NAME, cwd=folder)
    (folder / "lib.a").write_bytes((folder / "lib.a").read_bytes()[:-50])
    entries = list(entries_of(Input(str(folder / "lib.a"), named=True)))
    assert [type(entry) for entry in entries] == [Found, Unreadable]
    assert "lib.a: an archive member" in entries[1].message


def test_nesting_and_size_have_limits(folder, monkeypatch):
    data = (folder / "a.o").read_bytes()
    (folder / "big.gz").write_bytes(gzip.compress(data + bytes(1 << 20)))
    for _ in range(inputs.MAX_DEPTH + 1):
        data = gzip.compress(data)
    (folder / "deep.gz").write_bytes(data)
    assert "nest more than" in errors(folder / "deep.gz")[0]
    monkeypatch.setattr(inputs, "MAX_EXPANDED", 1 << 19)
    assert "size limit" in errors(folder / "big.gz")[0]


def test_thin_archive_in_a_package_reads_no_host_file(folder):
    output_of(program("ar"), "rcTP", "thin.a", folder / "a.o", cwd=folder)
    output_of(program("tar"), "cf", "p.tar", "thin.a", cwd=folder)
    assert not [entry for entry in entries_of(Input(str(folder / "p.tar"), False)) if isinstance(entry, Found)]


@pytest.mark.parametrize("name", ["lib.a", "p.tar", "p.tar.gz", "p.whl"])
def test_damage_gives_entries_never_an_exception(folder, name):
    output_of(program("ar"), "rc", "lib.a", "a.o", LONG_NAME, cwd=folder)
    output_of(program("tar"), "caf", name if "tar" in name else "p.tar", "-b1", "a.o", cwd=folder)
    with zipfile.ZipFile(folder / "p.whl", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / "a.o", "a.o")
    clean = (folder / name).read_bytes()

    @settings(max_examples=150)
    @given(st.lists(st.tuples(st.integers(0, len(clean) - 1), st.integers(0, 255)), min_size=1, max_size=4))
    def damage(edits):
        data = bytearray(clean)
        for position, value in edits:
            data[position] = value
        (folder / name).write_bytes(data)
        assert list(entries_of(Input(str(folder / name), named=True)))

    damage()
