import io

import pytest
from elftools.elf.elffile import ELFFile

from conformance.base import constants as c
from conformance.experiments.studies._discard import inputs
from conformance.experiments.studies._discard.aware import Filter, with_flags
from conformance.experiments.study import Lab
from tests.support import elfconform, json_lines, pinned
from tests.support.studies import measured, outcomes, prototype

BIT, TYPE = 0x1000, 0x6ABC0001
ASSEMBLER = ("--assembler", "gnu-as-2.46.1")
AWARE = f"""
from conformance.experiments.studies._discard.aware import Filter
for at, word in enumerate(words):
    if word.endswith(".o") and words[at - 1] != "-o" and "-r" not in words:
        words[at] = f"filtered{{at}}.o"
        pathlib.Path(words[at]).write_bytes(Filter({BIT}).applied(Elf.open(word)))
"""


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path, assembler_commands=[pinned("gnu-as-2.46.1")])


@pytest.fixture(scope="module")
def deployed():
    linkers = [f"--linker={name}" for name in ("gnu-ld-2.45.1", "gnu-ld-2.46.1", "gold-2.43")]
    return measured("discard-flag", *linkers, *ASSEMBLER)


def section_names(data):
    return {section.name for section in ELFFile(io.BytesIO(data)).iter_sections()}


@pytest.mark.parametrize(
    ("section_type", "flags", "known", "discarded"),
    [
        (TYPE, BIT, (), True),
        (TYPE, 0, (), False),
        (TYPE, BIT, (TYPE,), False),
        (c.SHT_PROGBITS, BIT, (), False),
        (c.SHT_PROGBITS, BIT | 0x00800000, (), True),
        (c.SHT_PROGBITS, BIT | c.SHF_GNU_RETAIN, (), False),
    ],
)
def test_the_filter_needs_the_flag_and_something_unknown(lab, section_type, flags, known, discarded):
    source = inputs.with_table(inputs.PLAIN[1], section_type, more=inputs.COMPANION[1])
    elf = with_flags(lab.assemble(source), flags, named=inputs.TABLE)
    gone = section_names(elf.contents.whole()) - section_names(Filter(BIT, known).applied(elf))
    assert gone == ({".table", ".rela.table", ".companion"} if discarded else set())


def test_the_words_alone_leave_the_relocations(lab):
    elf = with_flags(lab.assemble(inputs.with_table(inputs.PLAIN[1], TYPE)), BIT, named=inputs.TABLE)
    left = ELFFile(io.BytesIO(Filter(BIT, follows_sh_info=False).applied(elf)))
    assert left.get_section(left.get_section_by_name(".rela.table")["sh_info"])["sh_type"] == "SHT_NULL"


def test_only_the_model_and_the_existing_means_cure_the_comdat_link(deployed):
    found = outcomes(deployed, "discard-flag.marking", "linker", "situation", "marking")
    markings = ("no flag", "new flag", "new flag, model", "EXCLUDE", "groups")
    assert [found["gold-2.43", "COMDAT", m] for m in markings] == ["error", "error", "dropped", "dropped", "kept"]


def test_the_model_spares_sframe_where_the_linker_knows_the_type(deployed):
    found = outcomes(deployed, "discard-flag.sframe", "linker", "row")
    assert found["gnu-ld-2.46.1", "COMDAT, model"] == "merged"
    assert found["gnu-ld-2.45.1", "plain, model"] == "unmerged"
    assert (found["gold-2.43", "COMDAT, no flag"], found["gold-2.43", "COMDAT, model"]) == ("error", "dropped")


def test_real_tables_are_tied_only_by_sh_info(deployed):
    ties = outcomes(deployed, "discard-flag.ties", "by")
    assert ties == {("sframe",): 2, ("sh_info",): 2, ("sh_link",): 0, ("relocation",): 0}


def test_the_chosen_bit_reaches_the_linker():
    lines = measured("discard-flag", "--param", f"discard-bit={1 << 32}", "--linker", "gold-2.43", *ASSEMBLER)
    # gold copies 0x1000 to its output, but only the low half of sh_flags.
    assert outcomes(lines, "discard-flag.bit", "row")["after a final link",] == "cleared"


def test_the_model_satisfies_the_proposals_rule(tmp_path):
    rule = "gabi.nonconforming-discard-honoured"
    linkers = ("--linker", prototype(tmp_path, "gnu-ld-2.46.1", before=AWARE).replace(" -S", ""))
    done = elfconform("run", "--proposals", "--only", rule, *linkers, *ASSEMBLER, "-j1", "--format", "json")
    results = [r for line in json_lines(done.stdout, "subject") for r in line["results"] if r["rule"] == rule]
    assert {result["outcome"] for result in results} == {"pass"}
