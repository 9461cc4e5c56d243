"""Faults in the terminal, in a gate and in the summary, and the score."""

import re
import subprocess

import pytest

from conformance.base.errors import UserError
from conformance.model.faults import known_faults, read_catalogue
from conformance.model.history import history
from conformance.model.products import family_of, release_of
from conformance.report.digest import Digest
from conformance.report.scores import scores_of
from conformance.report.summary import summary_of
from tests.support import elfconform, json_lines, pinned, program
from tests.support.wrappers import DROPS_RETAINED, FAITHFUL, RETAIN_CASE, on_partial_input, run_wrapper, script

NAMELESS = '[ "$1" != --version ] || { echo "newlink 1.0 (compatible with GNU ld)"; exit; }\n'
GROUPS = "gabi/*group*,gabi/retain-*,buildid/eu-strip,sframe/version-skew-partial-link"


@pytest.fixture(scope="module")
def mold(tmp_path_factory):
    path = tmp_path_factory.mktemp("mold") / "mold.jsonl"
    pinned("mold-2.40.4")
    return path, elfconform("run", "--linker", "mold-2.40.4", "--only", GROUPS, "-o", path).stdout


def faults(*arguments, **keywords):
    return {
        line["id"]: line for line in json_lines(elfconform("faults", *arguments, "--format", "json", **keywords).stdout)
    }


def test_one_bug_is_one_fault_however_many_cells_show_it(mold):
    path, printed = mold
    found = faults(path)
    assert len(found["mold-r-drops-retain"]["cases"]) == 7
    assert found["mold-r-drops-retain"]["tools"] == ["mold-2.40.4"]
    assert found.keys() <= known_faults().keys()
    assert [line["level"] for line in found.values()] == sorted(line["level"] for line in found.values())
    assert re.findall(r"mold-[a-z][a-z-]+(?=: )", printed) == list(found)
    assert len(printed.splitlines()) < 60


def test_upstream_is_the_tools_own():
    homes = {"mold": "rui314/mold", "lld": "llvm/llvm-project"}
    for fault in faults().values():
        assert all(homes.get(fault["product"], "") in address for address in fault["upstream"]), fault["id"]


def test_the_catalogue_knows_when_a_fault_came_and_went():
    assert history().summary(known_faults()["gnu-ld-sframe-collected"]) == "2.40 to 2.45.1; gone in 2.46.1"
    assert history().summary(known_faults()["mold-icf-loses-alignment"]) == "2.40.4; gone in 3.0.0"
    assert "lld-16" in faults()["lld-fde-address-off-by-script"]["tools"]
    assert "--linker=gold-2.43" in elfconform("faults", "--show", "gold-r-drops-retain").stdout
    assert "did you mean" in elfconform("faults", "--show", "gold-r-drops-retian").stderr.lower()


def test_other_parties_take_one_line(tmp_path):
    arguments = ("run", "--linker", "lld-22", "--only", "stapsdt/gc-unused-function")
    pinned("lld-22")
    assert "Other parties' faults: producer 1" in elfconform(*arguments, "-o", "r.jsonl", cwd=tmp_path).stdout
    assert "stapsdt.no-stale-note; blame: producer" in elfconform(*arguments, "--blame", "producer").stdout
    assert faults("r.jsonl", cwd=tmp_path) == {}
    assert list(faults("r.jsonl", "--blame", "producer", cwd=tmp_path)) == ["producer/stapsdt.no-stale-note/tombstone"]


def test_claiming_to_be_compatible_does_not_make_a_linker_gnu_ld():
    assert family_of("newlink 1.0 (compatible with GNU ld)", "dev") == "dev"
    assert family_of("Debian LLD 14.0.6 (compatible with GNU linkers)", "dev") == "lld"


@pytest.mark.parametrize(
    ("body", "case", "fault"),
    [
        (DROPS_RETAINED, RETAIN_CASE, "dev/gabi.retained-section-survives/lost"),
        (DROPS_RETAINED, "gabi/retain-unloaded", "dev/gabi.retained-section-survives/lost"),
        (on_partial_input("kill -SEGV $$"), RETAIN_CASE, "dev/gabi.retained-section-survives/crash/link"),
        (on_partial_input("exit 1"), RETAIN_CASE, "dev/gabi.retained-section-survives/refused/link"),
    ],
)
def test_an_unknown_linker_gets_a_report_that_can_be_sent(tmp_path, body, case, fault):
    assert run_wrapper(tmp_path, NAMELESS + body, "-o", "r.jsonl", only=case).returncode == 1
    [(name, line)] = faults("r.jsonl", cwd=tmp_path).items()
    assert (name, line["tools"], line["cases"]) == (fault, ["dev"], [case])
    assert str(tmp_path) not in line["bug_report"]
    assert all(f"{part}: " in line["bug_report"] for part in ("Expected", "Got", "Source"))

    def status(linker, **more):
        tools = {"PATH": "/usr/bin:/bin", "LD": str(linker), "AS": pinned("gnu-as-2.46.1"), **more}
        return subprocess.run("sh", input=line["reproducer"], text=True, cwd=tmp_path, env=tools).returncode

    assert [status(tmp_path / "wrapper"), status(pinned("lld-22")), status("absent")] == [1, 125, 125]
    assert status(pinned("lld-22"), ANY_TOOL="1") == 0


def test_one_entry_accepts_a_whole_fault(tmp_path):
    known = tmp_path / "known.toml"
    known.write_text('format = 1\nrelease = "0.2.0"\n[[fault]]\nid = "mold-r-drops-retain"\nreason = "later"\n')
    pinned("mold-2.40.4")
    gate = ("run", "--linker", "mold-2.40.4", "--expectations", known, "--only")
    assert elfconform(*gate, "gabi/retain-*partial-link,gabi/retain-is-a-root-via-r").returncode == 0
    assert elfconform(*gate, "gabi/retain-mergeable").returncode == 1
    assert elfconform(*gate, "gabi/retain-*", "--update-expectations").returncode == 0
    assert '[[fault]]\nid = "mold-r-drops-retain"\nreason = "later"' in known.read_text()
    assert "flag-lost" not in known.read_text()


def test_an_accepted_fault_that_is_gone_turns_the_gate_red(tmp_path):
    known = tmp_path / "known.toml"
    known.write_text('[[fault]]\nid = "mold-r-drops-retain"\n')
    mended = '[ "$1" != --version ] || { echo "mold 9.0"; exit; }\n' + FAITHFUL
    done = run_wrapper(tmp_path, mended, "--expectations", known)
    assert (done.returncode, "is gone" in done.stdout) == (1, True)
    assert run_wrapper(tmp_path, "", "--expectations", known, only="gabi/retain-is-a-root").returncode == 0
    assert run_wrapper(tmp_path, "", "--expectations", known, "--update-expectations").returncode == 0
    assert "[[fault]]" not in known.read_text()
    known.write_text('[[fault]]\nid = "mold-r-drops-retian"\n')
    assert run_wrapper(tmp_path, "", "--expectations", known).returncode == 2


def test_neither_a_lost_feature_nor_a_second_assembler_raises_the_score(mold, tmp_path):
    refusing = f'case " $* " in *" --gc-sections "* | *" -r "*) exit 1;; esac\nexec {pinned("mold-2.40.4")} "$@"'
    linkers = ("--linker", "mold-2.40.4", "--linker", f"less={script(tmp_path, refusing)}")
    assemblers = ("--assembler", "gnu-as-2.46.1", "--assembler", "gnu-as-2.44")
    elfconform("run", *linkers, *assemblers, "--only", GROUPS, "-o", tmp_path / "two.jsonl")
    alone, scores = scores_of(Digest.load([mold[0]]))["mold-2.40.4"], scores_of(Digest.load([tmp_path / "two.jsonl"]))
    assert scores["mold-2.40.4"].statuses == alone.statuses
    assert alone.having("failed")
    assert scores["less"].statuses.keys() == alone.statuses.keys()
    assert set(scores["less"].having("met")) < set(alone.having("met"))


def test_what_no_specification_asks_for_and_what_is_deliberate_cost_nothing(tmp_path):
    no_folding = f'case " $* " in *" --icf="*) exit 1;; esac\nexec {pinned("lld-22")} "$@"'
    linkers = ("--linker", "lld-22", "--linker", f"less={script(tmp_path, no_folding)}")
    cases = "gabi/constructor*,gabi/unknown-flag-removed,gabi/folding*,reloc/*folding*,gabi/group-keeps*"
    elfconform("run", *linkers, "--only", cases, "-o", tmp_path / "r.jsonl")
    scores = scores_of(Digest.load([tmp_path / "r.jsonl"]))
    assert scores["less"].statuses == scores["lld-22"].statuses
    assert (bool(scores["less"].having("waived")), scores["less"].having("failed")) == (True, [])


def test_a_withdrawn_fault_may_stay_in_an_expectations_file(tmp_path):
    known = tmp_path / "known.toml"
    known.write_text('[[fault]]\nid = "gold-retain-not-implemented"\n')
    assert run_wrapper(tmp_path, FAITHFUL, "--expectations", known).returncode == 0


def test_the_summary_is_the_same_whatever_the_host_has(tmp_path):
    program("ld")
    (tmp_path / "bare").mkdir()
    summaries = []
    for number, environment in enumerate(({}, {"PATH": str(tmp_path / "bare")})):
        only = f"{RETAIN_CASE},buildid/compiler-link,sframe/cfi-ra-moved"
        elfconform("run", "--only", only, "-o", f"{number}.jsonl", cwd=tmp_path, env=environment)
        digest = Digest.load([tmp_path / f"{number}.jsonl"])
        assert any(name.startswith("host-") for name in digest.linkers) == (number == 0)
        summaries.append(summary_of(digest))
    assert summaries[0] == summaries[1]
    assert re.findall(r"(?m)^## .*", summaries[0])[0] == "## Faults"
    assert "mold-r-drops-retain" in summaries[0]


def test_a_mistake_in_a_catalogue_names_its_place(tmp_path):
    (tmp_path / "faults.toml").write_text('format = 1\n[[defect]]\nname = "x"\n')
    with pytest.raises(UserError, match=r"faults.toml: .*`title`.*defect\[0\]"):
        read_catalogue(tmp_path / "faults.toml")


@pytest.mark.parametrize(
    ("version", "release"),
    [
        ("GNU gold (GNU Binutils for Debian 2.40) 1.16", "2.40"),
        ("GNU gold (crosstool-NG 1.24.0.133_b0863d8_dirty 2.31.1) 1.16", "2.31.1"),
        ("GNU ld (crosstool-NG 1.24.0.133_b0863d8_dirty) 2.31.1", "2.31.1"),
        ("LLD 22.1.6 (compatible with GNU linkers)", "22.1.6"),
    ],
)
def test_a_release_is_read_from_a_version(version, release):
    assert release_of(version) == release
