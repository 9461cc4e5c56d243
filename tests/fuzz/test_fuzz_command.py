"""`fuzz` against real tools with known faults, and against wrappers with planted ones."""

import json

import pytest

from tests.support import elfconform, json_lines, pinned
from tests.support.wrappers import script

ASSEMBLER = ("--assembler", "gnu-as-2.46.1")
DAMAGES_OUTPUT = """
"$LD" "$@" || exit
for output; do :; done
[ ! -f "$output" ] || sed -i 's/{}/{}/' "$output"
"""


def fuzz(folder, *arguments, jobs=1):
    pinned("gnu-as-2.46.1")
    return elfconform("fuzz", "--seed", 1, "-j", jobs, "--format", "json", *arguments, cwd=folder)


def saved(folder):
    return {path.name: path.read_text() for path in sorted(folder.glob("fuzz-cases/*.s"))}


def failed_rules(done):
    results = [result for line in json_lines(done.stdout, "subject") for result in line["results"]]
    return {result["rule"] for result in results if result["outcome"] in ("fail", "crash")}


def is_nested(text):
    return "remember remember" in " ".join(word[5:-6] for word in text.split() if word.endswith("_state"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tools", "rule", "inputs", "shows"),
    [
        (ASSEMBLER, "sframe.rows-match-eh-frame", 120, is_nested),
        (("--linker", "mold-2.40.4"), "gabi.retained-section-survives", 80, lambda text: "ld -r" in text),
        (("--linker", "gold-2.43"), "gabi.link-order-shares-fate", 80, lambda text: 'o",' in text),
    ],
    ids=["as", "mold", "gold"],
)
def test_rediscovers_a_known_fault(tools, rule, inputs, shows, tmp_path):
    pinned(tools[1])
    assert fuzz(tmp_path, *tools, "--only", rule, "--inputs", inputs, "--fail-on", "warning").returncode == 1
    name, text = next((name, text) for name, text in saved(tmp_path).items() if shows(text))
    assert len(text.splitlines()) < 30
    again = elfconform("run", "--cases", tmp_path / "fuzz-cases" / name, *tools, "--format", "json", "-j", 1)
    assert rule in failed_rules(again)


def test_a_seed_repeats_a_run_on_any_number_of_processes(tmp_path):
    runs = []
    for jobs in (1, 2):
        (folder := tmp_path / str(jobs)).mkdir()
        done = fuzz(folder, *ASSEMBLER, "--inputs", 50, jobs=jobs)
        runs.append((saved(folder), [line | {"run": ""} for line in json_lines(done.stdout, "measurement")]))
        assert [path.name for path in folder.iterdir()] == ["fuzz-cases"]
    assert runs[0][0]
    assert runs[0] == runs[1]


def test_an_expected_failure_does_not_hide_a_new_one(tmp_path):
    rules = "gabi.needed-section-survives,gabi.retained-section-survives"
    (tmp_path / "known.toml").write_text('[[habit]]\nrule = "gabi.needed-section-survives"\nreason = "known"\n')
    linker = script(tmp_path, DAMAGES_OUTPUT.format("<\\(ONE\\|TWO\\)>", "....."))
    arguments = ("--linker", linker, *ASSEMBLER, "--inputs", 80, "--expectations", "known.toml")
    done = fuzz(tmp_path, *arguments, "--only", rules)
    assert (done.returncode, failed_rules(done)) == (1, {"gabi.retained-section-survives"})
    quiet = fuzz(tmp_path, *arguments, "--only", "gabi.needed-section-survives", "--save", "none")
    assert quiet.returncode == 0
    assert any(line["labels"].get("expected") == "known" for line in json_lines(quiet.stdout, "measurement"))
    assert not (tmp_path / "none").exists()


def test_a_crash_is_shrunk_and_saved(tmp_path):
    linker = script(tmp_path, 'case "$*" in *b.o*"-o out") kill -SEGV $$;; esac\nexec "$LD" "$@"')
    tools = ("--linker", linker, *ASSEMBLER)
    assert fuzz(tmp_path, *tools, "--only", "gabi.needed-section-survives", "--inputs", 30).returncode == 1
    name = next(name for name in saved(tmp_path) if "crash" in name)
    again = elfconform("run", "--cases", tmp_path / "fuzz-cases" / name, *tools, "--format", "json")
    assert [line["outcome"] for line in json_lines(again.stdout, "subject")] == ["crash"]


def test_a_linker_that_links_nothing_is_no_pass(tmp_path):
    done = fuzz(tmp_path, "--linker", script(tmp_path, "exit 1"), *ASSEMBLER, "--generator", "sections", "--inputs", 5)
    assert done.returncode == 2
    assert "nothing" in done.stderr


def test_the_clock_ends_a_run_and_the_text_says_how_to_repeat_it(tmp_path):
    pinned("gnu-as-2.46.1")
    done = elfconform("fuzz", *ASSEMBLER, "--time", 0.01, "--seed", 7, "-j", 1, "-o", "results.jsonl", cwd=tmp_path)
    assert "--seed 7 --inputs 1 repeats this run" in done.stdout
    assert json.loads((tmp_path / "results.jsonl").read_text().splitlines()[-1])["kind"] == "end"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("--generator", "section"), "sections"),
        (("--only", "unwind"), "no generator"),
        (("--time", "nan"), "--time"),
        (("--linker", "no-such-linker"), "no-such-linker"),
        ((*ASSEMBLER, "--expectations", "absent.toml"), "absent.toml"),
        (("--save", __file__), "not a folder"),
    ],
)
def test_a_bad_request_is_a_clear_error(arguments, complaint, tmp_path):
    done = elfconform("fuzz", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert complaint in done.stderr
