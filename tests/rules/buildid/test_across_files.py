"""The rules across the files of one check, and what must not be flagged."""

import tarfile

import pytest

from conformance.base.constants import PT_NOTE
from conformance.formats.buildid import build_id
from conformance.formats.elf import Elf
from conformance.fuzz.mutation import Edit
from conformance.toolchains import debian
from tests.support import check, elfconform, failures, host_file, missing
from tests.support.buildid import FAMILIES, edited

FIXED_ID = "-Wl,--build-id=0x" + "ab" * 20
RULES = ["one-id-*", "debug-file-fits", "debuglink-crc-matches", "common-file-matches", "tree-path-spells-id"]


@pytest.fixture(params=["on disk", "in a package"])
def across(request, tmp_path):
    """The findings across a folder's files. Members of a package cannot be read twice, so they go another way."""

    def findings(passes=None):
        path = tmp_path
        if request.param == "in a package":
            path = tmp_path.with_name(f"{tmp_path.name}.tar")
            with tarfile.open(path, "w") as archive:
                archive.add(tmp_path, ".")
        results = check(path, only=[f"buildid.{rule}" for rule in RULES])
        failures(results)
        assert passes is None or (f"buildid.{passes}", "pass") in {(r.rule, r.outcome) for r in results}
        return [(r.rule.removeprefix("buildid."), r.level, r.cause) for r in results if r.outcome == "fail"]

    findings.on_disk = request.param == "on disk"
    return findings


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["small", "large"])
def test_one_id_on_different_code(flags, cc, across):
    edited(cc.build("p", *flags), ".text", "patched")
    assert across() == [("one-id-one-program", "error", "code-differs")]


def test_one_id_on_different_data_is_a_warning(cc, across):
    edited(cc.build(), ".rodata", "patched")
    assert across() == [("one-id-one-program", "warning", "data-differs")]


def test_code_is_compared_without_section_headers(cc):
    cc.run("llvm-objcopy", "--strip-sections", edited(cc.build(), ".text", "patched"), "patched")
    assert "buildid.one-id-one-program" in failures(check(cc.folder))


@pytest.mark.parametrize("linker", FAMILIES)
def test_rewritten_copies_are_one_program(linker, cc, across):
    path = cc.build(linker=linker)
    cc.run("strip", path, "-o", "stripped")
    cc.run("llvm-objcopy", "--strip-sections", path, "bare")
    cc.run("llvm-objcopy", "--only-keep-debug", path, "llvm.debug")
    cc.run("objcopy", "--compress-debug-sections", path, "compressed")
    cc.run("eu-strip", "-f", "eu.debug", "-o", "eu", path)
    cc.run("patchelf", "--set-rpath", "/long" * 60, "--output", "patched", path)
    cc.run("debugedit", "-b", cc.folder, "-d", "/usr/src/debug/p", cc.copy(path, "moved"))
    cc.run("dwz", cc.copy(path, "shrunk"))
    cc.split(cc.copy(path, "split"))
    assert across(passes="one-id-one-program") == []
    assert not failures(check(cc.folder, only=["buildid"]), "error")


def test_molds_debug_files_share_an_id_and_misplace_data(cc, across):
    for variable in ("width", "depth"):
        cc.build(f"{variable}/p", "-Wl,--separate-debug-file,--no-detach", variable=variable, linker="mold-2.40.4")
    expected = {("one-id-one-debug-info", "warning", "dwarf-differs"), ("debug-file-fits", "warning", "data-layout")}
    assert set(across(passes="debuglink-crc-matches")) == expected


@pytest.mark.parametrize("place", ["usr/bin", "usr/bin/.debug", "usr/lib/debug/usr/bin"])
def test_stale_debug_file(place, cc, across):
    debug = cc.split(cc.build("usr/bin/p"), f"{place}/p.debug")
    assert across(passes="debuglink-crc-matches") == []
    other = cc.build("other", value=2)
    cc.run("objcopy", "--only-keep-debug", other, debug)
    other.unlink()
    assert across() == [("debug-file-fits", "error", "stale-debug-file")]


def test_another_versions_debug_file_is_not_stale(cc, across):
    cc.split(cc.build("v1/usr/bin/p"), "v1/p.debug").unlink()
    cc.split(cc.build("v2/usr/bin/p", value=2), "v2-dbg/usr/lib/debug/usr/bin/p.debug")
    assert across(passes="debuglink-crc-matches") == []


def test_debug_file_with_the_id_but_another_layout(cc, across):
    cc.build("p", FIXED_ID, "-s")
    other = cc.build("other", FIXED_ID, "-O2")
    cc.run("objcopy", "--only-keep-debug", other)
    assert across() == [("debug-file-fits", "error", "code-layout")]


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["id", "no id"])
def test_debug_file_changed_after_its_debuglink(flags, cc, across):
    cc.run("objcopy", "--compress-debug-sections", cc.split(cc.build("p", *flags)))
    assert across() == [("debuglink-crc-matches", "error", "")]


@pytest.mark.parametrize(("flags", "cause"), [((), "gnu-debugaltlink"), (("-5",), "debug-sup")])
@pytest.mark.parametrize("named", ["common", "/.dwz/common"])
def test_common_file(flags, cause, named, cc, across):
    def shrink(*names, variable):
        paths = [cc.build(name, value=value, variable=variable) for value, name in enumerate(names, len(variable))]
        (cc.folder / ".dwz").mkdir(exist_ok=True)
        cc.run("dwz", *flags, "-m", named.lstrip("/"), "-M", named, *paths)

    shrink("a", "b", variable="width")
    assert across(passes="common-file-matches") == []
    assert not failures(check(cc.folder, only=["buildid"]))
    shrink("b", "c", variable="thickness")
    assert across() == [("common-file-matches", "error", cause)]


def test_build_id_tree(cc, across):
    path = cc.build("usr/bin/p")
    cc.split(path, "usr/lib/debug/usr/bin/p.debug")
    spelt = build_id(Elf.open(path)).hex()
    folder = cc.folder / "usr/lib/debug/.build-id" / spelt[:2]
    folder.mkdir(parents=True)
    (folder / f"{spelt[2:]}.debug").symlink_to("../../usr/bin/p.debug")
    (folder / spelt[2:]).symlink_to("/usr/bin/p")
    (folder / f"{spelt[2:]}.1").symlink_to("../../../../bin/p")
    assert across(passes="tree-path-spells-id") == []

    wrong = folder / f"{'0' * 38}.debug"
    wrong.symlink_to("../../usr/bin/p.debug")
    assert across() == [("tree-path-spells-id", "error", "wrong-id")]
    wrong.unlink()
    wrong.symlink_to("../../usr/bin/gone.debug")
    assert across() == [("tree-path-spells-id", "error" if across.on_disk else "warning", "dangling")]
    wrong.unlink()
    cc.copy(cc.folder / "usr/lib/debug/usr/bin/p.debug", wrong)
    assert across() == [("tree-path-spells-id", "error", "wrong-id")]


def test_two_packages_with_one_link(cc):
    path = cc.build("p")
    spelt = build_id(Elf.open(path)).hex()
    for name, home in (("first", "one"), ("again", "one"), ("second", "other")):
        link = tarfile.TarInfo(f"./usr/lib/.build-id/{spelt[:2]}/{spelt[2:]}")
        link.type, link.linkname = tarfile.SYMTYPE, f"../../../../opt/{home}/p"
        with tarfile.open(cc.folder / f"{name}.tar", "w") as package:
            package.add(path, f"./opt/{home}/p")
            package.addfile(link)
    checked = ("check", "--for", "rpm", "--only", "buildid.tree-link-has-one-owner", cc.folder / "first.tar")
    assert elfconform(*checked, cc.folder / "again.tar").returncode == 0
    done = elfconform(*checked, cc.folder / "second.tar")
    assert (done.returncode, "first.tar has the same link to ../../../../opt/one/p" in done.stdout) == (1, True)


def test_files_that_differ_only_in_their_id(cc):
    one, other = (cc.build(name, f"-Wl,--build-id=0x{byte * 20}") for name, byte in (("one", "11"), ("other", "22")))
    assert "only the id differs" in elfconform("match", one, other).stdout
    other.write_bytes(other.read_bytes().replace(b"GCC", b"gcc"))
    assert "another build" in elfconform("match", one, other).stdout


def test_what_must_not_be_an_error(cc):
    cc.build("no-id", "-Wl,--build-id=none")
    for length in (8, 16, 32):
        cc.build(f"length-{length}", "-Wl,--build-id=0x" + "12" * length)
    cc.run("cc", "-g", "-c", "-DNAME=n", "-DVALUE=1", "p.c")
    # As in Go programs, no PT_NOTE covers the id.
    like_go = cc.build("like-go", value=2)
    elf, data = Elf.open(like_go), bytearray(like_go.read_bytes())
    for segment in elf.segments_of_type(PT_NOTE):
        data[elf.phoff + segment.index * elf.phentsize] = 0
    like_go.write_bytes(data)
    cc.run("patchelf", "--set-rpath", "/long" * 60, cc.build("like-a-wheel", "-shared", "-fPIC"))
    results = check(cc.folder, only=["buildid"], recompute=True)
    assert not failures(results, "error")
    names = {"segment-covers-note", "note-in-first-page", "length-usable"}
    assert failures(results, "warning") == {f"buildid.{name}" for name in names}
    assert "buildid.segment-covers-note" in failures(check(like_go, consumers=frozenset(["perf"])), "error")


def assert_all_pairs_match(*paths):
    results = check(*paths, only=["buildid"])
    assert not failures(results)
    examined = {result.rule: result.examined for result in results}
    return examined["buildid.debug-file-fits"], examined["buildid.debuglink-crc-matches"]


def test_the_hosts_libc_matches_its_debug_file():
    libc = host_file("/usr/lib/x86_64-linux-gnu/libc.so.6")
    spelt = build_id(Elf.open(libc)).hex()
    assert assert_all_pairs_match(libc, host_file(f"/usr/lib/debug/.build-id/{spelt[:2]}/{spelt[2:]}.debug")) == (1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["amd64", "armhf", "s390x"])
def test_every_pair_in_debians_libc_matches(architecture):
    try:
        packages = [debian.download(name, architecture) for name in ("libc6", "libc6-dbg")]
        folders = [debian.unpacked(name, architecture) for name in ("libc6", "libc6-dbg")]
    except debian.Unavailable as reason:
        missing(f"libc6 and libc6-dbg ({reason})")
    files = [path for path in folders[0].rglob("*") if path.is_file() and not path.is_symlink()]
    count = sum(path.read_bytes()[:4] == b"\x7fELF" for path in files)
    assert assert_all_pairs_match(*packages) == assert_all_pairs_match(*folders) == (count, count)
    assert count > 250


def test_a_note_section_inside_another_is_found(cc):
    """As in Xen, whose `.text` covers its notes."""
    edit = Edit((path := cc.build("p")).read_bytes(), min)
    note, outer = edit.section(".note.gnu.build-id"), edit.section(".interp")
    edit.set_section(outer, "sh_size", note.offset + note.size - outer.offset)
    path.write_bytes(edit.data)
    assert [one.outcome for one in check(path, only=["buildid.note-in-note-section"])] == ["pass"]
