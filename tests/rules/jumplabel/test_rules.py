"""Verdicts on small x86-64 files."""

import gzip
import lzma
import subprocess

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.base.constants import SHF_ALLOC
from conformance.formats.elf import Elf
from conformance.formats.jumplabel.locate import jump_tables
from conformance.fuzz.mutation import Edit, Seed
from conformance.fuzz.witnesses import judge_bytes, seed_bytes
from conformance.live.jumplabel.patcher import Patcher
from conformance.model.options import Options
from tests.support import check, elfconform, json_lines, output_of, pinned, program
from tests.support.jumplabel import KEYS, NOP5, build, function, problems, result_of, site

ABSOLUTE = ".quad {site}, {target}, {key}"
RUST = ".quad {site} - ., {target} - ., {key} - ."
MODINFO = '.section .modinfo,"a"; .asciz "vermagic={} SMP"\n'


def judged(path, *more, **options):
    return check(path, *more, only=["jumplabel"], **options)


SOUND = {
    "many records of one key, unsorted": "".join(site(NOP5, "9f", key) for key in ("other", "off", "other")) + "9: ret",
    "a jump to the next instruction": site(".byte 0xeb, 0", "9f", "on") + "9: ret",
    "a target that is a site": site(NOP5, "9f", "off") + "ret; 9:" + site(NOP5, "8f", "off") + "8: ret",
    "a target that is ud2": site(NOP5, "9f", "off") + "ret; 9: ud2",
    "a site across a page": ".balign 4096; .fill 4094, 1, 0x90\n" + site(NOP5, "9f", "off") + "9: ret",
    "a long jump where a short one fits": site("{disp32} jmp 9f", "9f", "on") + "ret; 9: ret",
    "R_X86_64_NONE in a site": site(f".reloc .+1, R_X86_64_NONE, off; {NOP5}", "9f", "off") + "9: ret",
    "an instruction that capstone lacks": ".byte 0xf3, 0x0f, 0x01, 0xfe\n" + site(NOP5, "9f", "off") + "ret; 9: ret",
    "the absolute layout": site(NOP5, "9f", "off", ABSOLUTE) + site("{disp32} jmp 9f", "9f", "on", ABSOLUTE) + "9: ret",
    "the sites of 2.6.37": site(".byte 0xe9; .long 0", "9f", "on", ABSOLUTE) * 2 + "ret; 9: ret",
    "static-keys with a padded short jump": site("jmp 9f; nop; nop; nop", "9f", "off+1", RUST, '__static_keys,"aw"')
    + "ret; 9: ret",
    "dynamic_flag": site(".byte 0xa9; .long 9f - . - 4", "9f", "off", ABSOLUTE + ", 0", 'dynamic_flag_list,"a"')
    + "ret; 9: ret",
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_code_is_not_flagged(name, tmp_path):
    for file in build(tmp_path, "x86_64", function(SOUND[name]) + KEYS):
        results = judged(file)
        assert not problems(results)
        assert result_of(results, "patch-round-trip").outcome == "pass"


def test_a_jump_for_objtool_is_right_only_in_an_object(tmp_path):
    unit, out = build(tmp_path, "x86_64", function(site("jmp 9f", "9f", "off+2") + "ret; 9: ret") + KEYS)
    assert not problems(judged(unit))
    assert problems(judged(out)) == {("objtool-bit", "missed")}


def test_an_exact_repeat_is_only_a_warning(tmp_path):
    source = function(
        site(NOP5, "9f", "off", ".rept 2; .long {site} - ., {target} - .; .quad {key} - .; .endr") + "9: ret"
    )
    repeat = result_of(judged(build(tmp_path, "x86_64", source + KEYS)[1]), "one-key-per-site")
    assert (repeat.cause, repeat.level, repeat.count) == ("repeat", "warning", 1)


def test_a_failure_names_the_site_and_the_record(tmp_path):
    source = function("nop\n" + site(NOP5, "9f", "off") + site(NOP5, "9f", "on") + "9: ret") + KEYS
    unit, out = build(tmp_path, "x86_64", source, link=["-Ttext=0x500000"])
    assert result_of(judged(unit), "initial-state").message.startswith("site .text+0x6 (_start+0x6), record 1 of")
    assert result_of(judged(out), "initial-state").evidence["site"] == "0x500006"


def test_sframe_alone_shows_a_change_of_frame(tmp_path):
    body = ".cfi_startproc\n" + site(NOP5, "9f", "off") + "push %rbx; .cfi_adjust_cfa_offset 8\n9: ud2; .cfi_endproc"
    for file in build(tmp_path, "x86_64", ".cfi_sections .sframe\n" + function(body) + KEYS):
        assert "SFrame gives CFA rsp+8 here, but CFA rsp+16" in result_of(judged(file), "same-unwind-state").message


@pytest.mark.slow
@pytest.mark.parametrize("level", ["0", "2"])
def test_rust_with_both_forms_of_a_branch_is_not_flagged(level, tmp_path):
    (tmp_path / "main.rs").write_text("""
        struct Key { enabled: std::sync::atomic::AtomicBool, entries: usize }
        static mut KEY: Key = Key { enabled: std::sync::atomic::AtomicBool::new(true), entries: 0 };
        fn starts_on() -> bool { true }
        macro_rules! site { ($code:literal) => { unsafe { std::arch::asm!(
            $code, ".pushsection __static_keys, \\"awR\\"",
            ".balign 8", ".quad 2b - ., {0} - ., {1} - .", ".popsection",
            label { println!("on") }, sym KEY) } } }
        fn main() {
            if starts_on() { site!("2: .byte 0xe9; .long {0} - 4 - .") } else { site!("2: .byte 15, 31, 68, 0, 0") }
        }
    """)
    rustc = program("rustc")
    if subprocess.run([rustc, f"-Copt-level={level}", "main.rs"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this rustc has no asm goto")
    results = judged(tmp_path / "main")
    assert not problems(results)
    assert result_of(results, "patch-round-trip").examined == (2 if level == "0" else 1)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_compiled_asm_goto_passes(compiler, tmp_path):
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        long key[2];
        static inline __attribute__((always_inline)) int on(void) {
            asm goto("1: .byte 15, 31, 68, 0, 0; .pushsection __jump_table, \\"aw\\"; .balign 8;"
                     ".long 1b - ., %l[yes] - .; .quad key - .; .popsection" :::: yes);
            return 0;
        yes:
            return 1;
        }
        __attribute__((cold, noinline)) void trace(int n) { printf("%d", n); }
        int main(int n, char **words) { while (n--) { if (on()) trace(n); puts(words[n]); if (on()) trace(-n); } }
    """)
    output_of(program(compiler), "-O2", "main.c", "-o", "out", cwd=tmp_path)
    output_of(program("strip"), "out", "-o", "stripped", cwd=tmp_path)
    assert {result.outcome for result in judged(tmp_path / "out")} == {"pass"}
    assert result_of(judged(tmp_path / "stripped"), "same-unwind-state").outcome == "pass"
    assert not problems(judged(tmp_path / "stripped"))


def test_the_patcher_notices_a_wrong_encoding(tmp_path):
    _, out = build(tmp_path, "x86_64", function(site(NOP5, "9f", "off") + "ret; 9: ret") + KEYS)
    (table,) = jump_tables(Elf.open(out), None)
    for jump, cause in ((b"\xe9\2\0\0\0", "wrong-path"), (b"\xe9\1\0\0\0\x90", "stray-write")):
        patcher = Patcher(table)
        patch = patcher.load(table.records[0])
        patch.by_state = (patch.by_state[0], jump)
        assert cause in {problem.cause for problem in patcher.round_trip([(False, [patch])])}


def module(workshop, key, release="6.1.0"):
    source = function(site(NOP5, "9f", key) + "9: ret", "probe") + MODINFO.format(release)
    return workshop.assemble(source, name="module")


@pytest.fixture
def kernel(workshop):
    source = function("ret", section=".init.text") + '.section __param,"a"; .asciz "Linux version 6.1.0 (test)"\n'
    source += '.globl on, off, text; .data; text: .ascii "no static key..."\n' + KEYS
    return workshop.link(workshop.assemble(source, name="kernel"), name="vmlinux")


@pytest.mark.parametrize(
    ("key", "outcome", "cause"),
    [
        ("off", "pass", ""),
        ("on+1", "pass", ""),
        ("off+1", "fail", "form"),
        ("on", "fail", "form"),
        ("text", "fail", "no-key"),
        ("absent", "not-checked", "undefined"),
    ],
)
def test_external_keys_resolve_against_the_kernel(workshop, kernel, key, outcome, cause):
    result = result_of(judged(module(workshop, key), kernel), "external-key-state")
    assert (result.outcome, result.cause) == (outcome, cause)


def test_a_live_patch_may_keep_its_relocations_in_an_allocated_section(workshop):
    edit = Edit(module(workshop, "off").read_bytes(), min)
    edit.set_section(edit.section(".rela__jump_table"), "sh_flags", SHF_ALLOC)
    assert result_of(judge_bytes(bytes(edit.data), Options(), "jumplabel"), "fields-relocated").outcome == "pass"


def test_another_release_resolves_nothing(workshop, kernel):
    assert result_of(judged(module(workshop, "on", "6.2.0"), kernel), "external-key-state").outcome == "not-checked"


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstandard.compress])
def test_compressed_module_is_judged(workshop, compress):
    (workshop.folder / "m.ko.z").write_bytes(compress(module(workshop, "off").read_bytes()))
    results = judged(workshop.folder / "m.ko.z")
    assert result_of(results, "site-encoding").outcome == "pass"
    assert result_of(results, "external-key-state").outcome == "not-checked"


def test_an_option_names_another_section(tmp_path):
    _, out = build(tmp_path, "x86_64", function(site(NOP5, "9f", "on", section='mine,"aw"') + "9: ret") + KEYS)
    assert judged(out) == []
    for option in ("mine", "mine:relative"):
        assert problems(judged(out, jump_table=option)) == {("initial-state", "form")}
    done = elfconform("show", "jump-labels", "--jump-table", "mine:relativ", out)
    assert (done.returncode, "did you mean 'relative'" in done.stderr) == (2, True)


def test_show_lists_the_bytes_before_and_after(tmp_path):
    source = function(site(NOP5, "9f", "off") + site("jmp 9f", "9f", "on") + "ret; 9: ret") + KEYS
    _, out = build(tmp_path, "x86_64", source)
    lines = json_lines(elfconform("show", "jump-labels", "--format", "json", out).stdout)
    assert [(line["key"], line["key_on"], line["before"], line["after"]) for line in lines] == [
        ("on", True, "eb 01", "66 90"),
        ("off", False, "0f 1f 44 00 00", "e9 03 00 00 00"),
    ]
    text = elfconform("show", "jump-labels", "--key", "off", out).stdout
    assert "0f 1f 44 00 00 -> e9 03 00 00 00" in text
    assert "eb 01" not in text
    assert elfconform("show", "jump-labels", pinned("gnu-as-2.46.1")).returncode == 2


@pytest.mark.parametrize("case", ["kernel-script", "module", "other-layouts-in-pie"])
def test_any_damage_gives_findings_and_no_fault_of_ours(case):
    pinned("gnu-ld-2.46.1")
    original = seed_bytes(Seed(f"jumplabel/{case}"))
    used = [at for at in range(len(original)) if any(original[max(0, at - 7) : at + 1])]

    @settings(max_examples=150)
    @given(st.lists(st.tuples(st.sampled_from(used), st.integers(0, 255)), min_size=1, max_size=6))
    def survives(changes):
        data = bytearray(original)
        for at, value in changes:
            data[at] = value
        assert "internal-error" not in {result.outcome for result in judge_bytes(bytes(data), Options(), "jumplabel")}

    survives()
