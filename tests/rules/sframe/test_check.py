"""`check`, `show sframe` and `link` on files with SFrame."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.formats.elf import Elf
from conformance.fuzz.witnesses import judge_bytes
from conformance.model.options import Options
from tests.support import check, elfconform, json_lines, output_of, pinned, program
from tests.support.sframe import TWO_FUNCTIONS, function, verdicts, without_section_headers

CALLER = function("caller", body="call lazy@PLT")


def build(workshop, source=TWO_FUNCTIONS, *flags, assembler="2.46.1", linker=None, name="out"):
    made = workshop.assemble(source, "--gsframe", assembler=f"gnu-as-{assembler}")
    return workshop.link("--eh-frame-hdr", *flags, made, linker=linker or f"gnu-ld-{assembler}", name=name)


def judged(path, **options):
    return verdicts(check(path, only=["sframe"], **options))


def test_a_good_file_has_only_the_other_consumers_note(workshop):
    results = check(build(workshop), only=["sframe"])
    assert [(r.rule, r.level) for r in results if r.outcome != "pass"] == [("sframe.glibc-reads-header", "note")]


@pytest.mark.parametrize(
    ("release", "served", "unserved"), [("2.45.1", "glibc", "linux"), ("2.46.1", "linux", "glibc")]
)
def test_for_makes_one_consumers_version_an_error(workshop, release, served, unserved):
    path = build(workshop, assembler=release)
    assert judged(path, consumers=frozenset([served])) == {}
    assert judged(path, consumers=frozenset([unserved])) == {f"{unserved}-reads-header": ("error", "version")}


@pytest.mark.parametrize(
    ("release", "more"), [("2.46.1", {}), ("2.44", {"function-addresses-right": "field-relative"})]
)
def test_concatenation_is_an_error_only_with_wrong_addresses(workshop, release, more):
    other = workshop.assemble(function("third"), "--gsframe", name="other", assembler=f"gnu-as-{release}")
    path = build(workshop, TWO_FUNCTIONS, other, assembler=release, linker="lld-22")
    expected = {rule: ("error", cause) for rule, cause in more.items()}
    assert judged(path) == {"single-table": ("warning", "concatenated")} | expected


def test_a_wrong_address_that_lands_in_the_plt_is_no_stub(workshop):
    found = judged(build(workshop, CALLER, "-shared", assembler="2.44", linker="gold-2.43"))
    assert found.keys() == {"function-addresses-right", "segment-locates-table"}


def test_wrong_addresses_are_found_without_eh_frame(workshop):
    path = build(workshop, ".cfi_sections .sframe\n" + TWO_FUNCTIONS, assembler="2.44", linker="lld-22")
    assert judged(path)["function-addresses-right"] == ("error", "field-relative")


def test_rows_without_eh_frame_are_not_checked(workshop):
    path = build(workshop, ".cfi_sections .sframe\n" + TWO_FUNCTIONS)
    assert judged(path) == {"rows-match-eh-frame": ("not-checked", "no-eh-frame")}


def test_folding_functions_with_different_directives_is_no_wrong_row(workshop):
    path = build(workshop, TWO_FUNCTIONS, "--icf=all", linker="lld-22")
    assert judged(path).keys() == {"functions-distinct", "segment-locates-table"}


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("call both@PLT; mov both@GOTPCREL(%rip),%rax", "rows-match-eh-frame"),
        ("lea v@TLSDESC(%rip),%rax; call *v@TLSCALL(%rax); call lazy@PLT", "plt-rows-match-code"),
    ],
)
def test_plt_faults_are_found_without_section_headers(workshop, body, rule):
    found = judged(without_section_headers(build(workshop, function("caller", body=body), "-shared")))
    assert found == {rule: ("error", "plt-cfa")}


def test_a_debug_file_has_nothing_to_judge(workshop):
    workshop.binutil("objcopy", "--only-keep-debug", build(workshop), "debug")
    assert check(workshop.folder / "debug", only=["sframe"], required={"sframe": None}) == []


def test_more_rows_than_version_3_holds_is_only_a_gap(workshop):
    body = ".rept 33000\npush %rax; .cfi_adjust_cfa_offset 8; pop %rax; .cfi_adjust_cfa_offset -8\n.endr"
    path = build(workshop, TWO_FUNCTIONS + function("long", body=body))
    assert judged(path) == {"table-covers-code": ("observed", "partial")}


def test_require_names_the_likely_cause_and_sums_up(workshop):
    bare = workshop.assemble(function("bare", body=".skip 100"), name="bare")
    build(workshop, name="good")
    build(workshop, TWO_FUNCTIONS, bare, name="thin")
    workshop.link("-e0", bare, name="missing")
    workshop.binutil("objcopy", "-R", ".sframe", "good", "removed")
    build(workshop, linker="lld-22", name="not-merged")
    build(workshop, assembler="2.45.1", linker="gnu-ld-2.46.1", name="version-skew")
    build(workshop, CALLER, "-shared", assembler="2.45.1", linker="gnu-ld-2.46.1", name="plt-only")
    workshop.binutil("ar", "rc", "objects.a", "bare.o", "main.o")
    for path in workshop.folder.glob("*.o"):
        path.unlink()
    done = elfconform(
        "check", ".", "--require", "sframe=90", "--only", "sframe.required*", "--format", "json", cwd=workshop.folder
    )
    lines = {line["subject"].removeprefix("./"): line["results"][0] for line in json_lines(done.stdout, "subject")}
    names = ("thin", "missing", "removed", "not-merged", "version-skew", "plt-only")
    assert [lines[name]["cause"] for name in names] == list(names)
    assert (done.returncode, lines["good"]["outcome"]) == (1, "pass")
    assert (lines["."]["evidence"]["met"], lines["."]["evidence"]["files"]) == (1, 7)
    assert lines["objects.a"]["evidence"]["causes"] == {"missing": 1}
    done = elfconform("check", "good", "thin", "--require", "sframe", cwd=workshop.folder)
    assert done.returncode == 0
    assert "2 of 2 files have the required SFrame table" in done.stdout


def test_show_prints_rows_as_text_and_json(workshop):
    path = build(workshop, CALLER, "-shared")
    shown = json.loads(elfconform("show", "sframe", path, "--format", "json").stdout)
    caller = shown["tables"][0]["functions"][-1]
    assert (caller["name"], shown["coverage"]["percent"]) == ("caller", 100)
    assert [row["cfa"] for row in caller["rows"]] == ["rsp+8", "rsp+16", "rsp+8"]
    text = elfconform("show", "sframe", path).stdout
    assert "rows repeat every 16 bytes" in text
    assert "cfa rsp+24" in text


def test_show_says_what_is_missing_or_damaged(workshop):
    done = elfconform("show", "sframe", workshop.assemble(TWO_FUNCTIONS))
    assert (done.returncode, "has no SFrame" in done.stderr) == (2, True)
    path = build(workshop)
    path.write_bytes(path.read_bytes().replace(b"\xe2\xde\x03", b"\xe2\xde\x09"))
    done = elfconform("show", "sframe", path)
    assert (done.returncode, "the version is 9" in done.stdout) == (1, True)


@pytest.mark.parametrize("release", ["2.44", "2.46.1"])
def test_any_damage_gives_findings_and_no_internal_error(workshop, release):
    original = build(workshop, CALLER + TWO_FUNCTIONS, "-shared", assembler=release).read_bytes()
    sections = [Elf(original).section(name) for name in (".sframe", ".eh_frame", ".plt")]
    places = st.one_of([st.integers(s.offset, s.offset + s.size - 1) for s in sections[:1] + sections])

    @settings(max_examples=150)
    @given(st.dictionaries(places, st.integers(0, 255), min_size=1, max_size=4))
    def damaged(edits):
        image = bytearray(original)
        for position, byte in edits.items():
            image[position] = byte
        results = judge_bytes(bytes(image), Options(required={"sframe": 50.0}), "sframe")
        assert [result for result in results if result.outcome == "internal-error"] == []

    damaged()


@pytest.mark.parametrize(("release", "expected"), [("2.45.1", ("error", "table-lost")), ("2.46.1", None)])
def test_a_real_link_is_followed_by_symbols(workshop, release, expected):
    source = "#include <cstdio>\n#include <vector>\nint unused() { return 1; }\nint main(int n, char **) {\n"
    (workshop.folder / "a.cc").write_text(source + 'std::vector<int> v; v.push_back(n); puts("x"); }\n')
    compiled = output_of(program("g++"), "-fPIC", "-ffunction-sections", "-S", "a.cc", "-o", "-", cwd=workshop.folder)
    made = workshop.assemble(compiled, "--gsframe", assembler=f"gnu-as-{release}")
    link = (pinned(f"gnu-ld-{release}"), "-shared", "--gc-sections", made, "-o", "out")
    done = elfconform("link", "--format", "json", "--only", "sframe.link-*", "--", *link, cwd=workshop.folder)
    (result,) = [result for line in json_lines(done.stdout, "subject") for result in line["results"]]
    assert result["examined"] > 20
    assert ((result["level"], result["cause"]) if result["outcome"] != "pass" else None) == expected


def test_linux_judges_a_kernels_own_table(workshop):
    for assembler, causes in (("2.45.1", ["version"]), ("2.46.1", [])):
        kernel = build(workshop, TWO_FUNCTIONS, "-Ttext-segment=0xffffffff80000000", assembler=assembler)
        results = check(kernel, only=["sframe.linux-reads-header"], consumers={"linux"})
        assert [one.cause for one in results if one.outcome == "fail"] == causes


def test_require_leaves_out_the_code_that_bolt_abandoned(workshop):
    """BOLT renames the old section, and moves the symbols to the new code."""
    out, objcopy = build(workshop), program("objcopy")
    output_of(objcopy, "--rename-section", ".text=.bolt.org.text", out)
    assert "stale" not in elfconform("check", "--require", "sframe", out).stdout
    output_of(objcopy, "--wildcard", "--strip-symbol=*", "--keep-symbol=_end", out)
    assert "BOLT moved the code" in elfconform("check", "--require", "sframe", out).stdout
