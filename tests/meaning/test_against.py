"""`--against`, on `link`, `build`, `run` and `fuzz`; and post-processors under test."""

import os

import pytest

from tests.support import elfconform, json_lines, output_of, pinned, program
from tests.support.wrappers import FAITHFUL, script

RULE = "program.same-as-other-linkers"
BINDS_ITSELF = 'case "$*" in *-shared*) exec "$LD" -Bsymbolic "$@";; esac\n' + FAITHFUL
STARTS_FIRST = 'case "$*" in *"-o out") exec "$LD" -z initfirst "$@";; esac\n' + FAITHFUL
BREAKS_DATA = 'strip "$@" && { [ -z "$3" ] || LC_ALL=C sed -i "s/%d %d %d/%d-%d-%d/" "$3"; }'
OTHERS = ("--against", "lld-22", "--against", "mold-2.40.4")


def heard(done):
    results = [result for line in json_lines(done.stdout, "subject") for result in line["results"]]
    return {(one["outcome"], one.get("cause", "")) for one in results if one["rule"] == RULE}


def link(shop, body, *words, others=OTHERS):
    for name in others[1::2]:
        pinned(name)
    argv = [*others, "--format=json", "--fail-on=note", "--only=elf", "--", script(shop.folder, body), *words]
    return elfconform("link", *argv, cwd=shop.folder)


def test_a_linker_that_stands_alone_is_observed_and_nothing_is_left_behind(shop):
    words = "-shared", "lib.o", "-Map=out.map", "--dependency-file=out.d", "-o", "out.so"
    sound = link(shop, FAITHFUL, *words)
    assert heard(sound) == {("pass", "")}
    alone = link(shop, BINDS_ITSELF, *words)
    assert ("observed", "interposition") in heard(alone)
    assert alone.returncode == 0
    kept = {name: (shop.folder / name).read_bytes() for name in os.listdir(shop.folder)}
    output_of(shop.folder / "wrapper", *words, cwd=shop.folder)
    assert kept == {name: (shop.folder / name).read_bytes() for name in os.listdir(shop.folder)}


def test_one_that_shares_a_difference_is_not_alone(shop):
    twin = script(shop.folder, BINDS_ITSELF, "twin")
    argv = ["--against", "lld-22", "--against", twin, "--format=json", "--", twin, "-shared", "lib.o", "-o", "out.so"]
    assert heard(elfconform("link", *argv, cwd=shop.folder)) == {("pass", "")}


def test_refusals(shop):
    refuses = link(shop, 'case "$*" in *lib.o*) exit 3;; esac\n' + FAITHFUL, "-shared", "lib.o", "-o", "out.so")
    assert (heard(refuses), refuses.returncode) == ({("observed", "lone-refusal")}, 3)
    lenient = link(shop, 'exec "$LD" --unresolved-symbols=ignore-all --noinhibit-exec "$@"', "lib.o", "-o", "out")
    assert heard(lenient) == {("observed", "lone-acceptance")}
    assert heard(link(shop, FAITHFUL, "lib.o", "-o", "out")) == {("pass", "")}


def test_a_linker_that_lacks_an_option_has_no_say(shop):
    done = link(shop, FAITHFUL, "-shared", "--no-ld-generated-unwind-info", "lib.o", "-o", "out.so", others=OTHERS[:2])
    assert heard(done) == {("not-checked", "no-say:lld-22")}


def test_a_build_names_each_difference_once_and_spares_lld_gccs_ir(shop):
    linker, gcc = script(shop.folder, BINDS_ITSELF), program("gcc")
    shop.compile("ir", "int answer(void) { return 42; }", "-flto")
    command = f"for n in 1 2; do {gcc} -shared lib.o -o lib$n.so; done; {gcc} -flto -shared ir.o -o ir.so"
    done = elfconform("build", "--linker", linker, *OTHERS, "--only=elf", "--", "sh", "-c", command, cwd=shop.folder)
    assert done.returncode == 0
    assert done.stdout.count("observed: only one file lets the loader bind") == 1
    assert "lld-22 has no say: it does not link GCC's intermediate code" in done.stdout


def test_the_fuzzer_saves_a_lead_that_run_shows_again(tmp_path):
    tools = "--linker", f"dev={script(tmp_path, STARTS_FIRST)}", "--assembler", "gnu-as-2.46.1", "--against", "lld-22"
    options = "--generator=interfaces", "--seed=1", "--inputs=4", "-j1", "--only=program,gabi.references-resolve"
    assert elfconform("fuzz", *tools, *options, cwd=tmp_path).returncode == 0
    saved = next((tmp_path / "fuzz-cases").glob("*-flag-*"))
    assert ("observed", "flag") in heard(elfconform("run", *tools, "--cases", saved, "--format=json"))


@pytest.mark.parametrize(("body", "status"), [('exec strip "$@"', 0), (BREAKS_DATA, 1)])
def test_a_post_processor_answers_for_what_it_changes(body, status, tmp_path):
    program("gcc"), program("strip")
    tools = "--linker", "gnu-ld-2.46.1", "--tool", f"strip={script(tmp_path, body)}"
    done = elfconform("run", *tools, "--only", "program/ifunc+pie+strip", "--format=json")
    failed = [one for line in json_lines(done.stdout, "subject") for one in line["results"] if one["outcome"] == "fail"]
    expected = {("program.meaning-kept", "data"), ("program.runs-as-stated", "stdout")} if status else set()
    assert (done.returncode, {(one["rule"], one["cause"]) for one in failed}) == (status, expected)
    assert all((one["blame"], one["evidence"]["tool"]) == ("post-processor", "gnu-strip") for one in failed)
