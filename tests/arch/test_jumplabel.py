"""Our encodings against the assemblers' and the emulator's."""

from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.formats.elf import Elf
from conformance.formats.jumplabel.locate import jump_tables
from conformance.formats.jumplabel.sites import site_encodings
from conformance.live.jumplabel.stepper import BIG_ENDIAN, stepper
from tests.support import check
from tests.support.jumplabel import NOP5, RELATIVE, build, function, problems, result_of, site

ABSOLUTE = ".long {site}, {target}, {key}"


class Dialect(NamedTuple):
    target: str
    nop: str
    jump: str
    fields: str = RELATIVE
    prelude: str = ""
    flags: tuple = ()
    link: tuple = ()


DIALECTS = {
    "x86_64": Dialect("x86_64", NOP5, "jmp {}"),
    "i386": Dialect("i386", ".byte 0x3e, 0x8d, 0x74, 0x26, 0", "jmp {}", ".long {site} - ., {target} - ., {key} - ."),
    "aarch64": Dialect("aarch64", "nop", "b {}"),
    "aarch64_be": Dialect("aarch64_be", "nop", "b {}"),
    "arm": Dialect("arm", "nop", "b {}", ABSOLUTE, ".arch armv7-a"),
    "armv5": Dialect("arm", "nop", "b {}", ABSOLUTE, ".arch armv5t"),
    "arm-be8": Dialect("arm", "nop", "b {}", ABSOLUTE, ".arch armv7-a", ("-EB",), ("-EB", "--be8")),
    "thumb": Dialect("arm", "nop.w", "b.w {}", ABSOLUTE, ".arch armv7-a; .syntax unified; .thumb"),
    "ppc64le": Dialect("ppc64le", "nop", "b {}", prelude=".abiversion 2"),
    "ppc64": Dialect("ppc64le", "nop", "b {}", RELATIVE, ".abiversion 2", ("-mbig",), ("-m", "elf64ppc")),
    "s390x": Dialect("s390x", "brcl 0, {}", "brcl 15, {}"),
    "riscv64": Dialect("riscv64", "nop", "jal zero, {}", prelude=".option norvc"),
}
FORMS = [(machine, form) for machine, encoding in site_encodings().items() for form in encoding.forms]
EMULATED = [(machine, form) for machine, form in FORMS if site_encodings()[machine].is_emulated]
KEY = ".bss; .balign 8; off: .zero 16\n"


def sites_to(dialect, label):
    nop, jump = (code.format(label) for code in (dialect.nop, dialect.jump))
    return site(nop, label, "off", dialect.fields) + site(jump, label, "off+1", dialect.fields)


@pytest.mark.parametrize("name", DIALECTS)
def test_assembled_sites_pass_and_are_what_we_would_write(name, tmp_path):
    dialect = DIALECTS[name]
    gap = f".rept 20000; {dialect.nop.format('.')}; .endr\n"
    body = "back: nop\n" + gap + "".join(sites_to(dialect, label) for label in ("back", "ahead", "cold")) + gap
    source = dialect.prelude + "\n" + function(body + "ahead: nop")
    source += function("nop; cold: nop", "_start.cold", ".text.unlikely")
    source = source.replace('"ax"\n', '"ax"\n.balign 4\n')
    files = build(tmp_path, dialect.target, source + KEY, *dialect.flags, link=dialect.link)
    for file in files:
        results = check(file, only=["jumplabel"])
        assert {result.outcome for result in results} == {"pass"}
        assert result_of(results, "patch-round-trip").examined == 6
    (table,) = jump_tables(Elf.open(files[1]), None)
    for record in table.records[1::2]:
        form = table.site_of(record).form
        assert form.encode(True, record.target - record.site) == table.space.read(record.site, form.size)


@pytest.mark.parametrize("name", DIALECTS)
def test_a_relocated_jump_to_another_place_is_caught(name, tmp_path):
    dialect = DIALECTS[name]
    source = dialect.prelude + "\n" + function(site(dialect.jump.format("wrong"), "cold", "off+1", dialect.fields))
    source += function(f"cold: {dialect.nop.format('.')}\nwrong: nop", "_start.cold", ".text.unlikely") + KEY
    source = source.replace('"ax"\n', '"ax"\n.balign 4\n')
    for file in build(tmp_path, dialect.target, source, *dialect.flags, link=dialect.link):
        assert problems(check(file, only=["jumplabel"])) == {("jump-goes-to-target", "destination")}


@pytest.mark.parametrize(
    ("name", "reach"),
    [("riscv64", 512 << 10), ("ppc64le", 32 << 20), ("aarch64", 128 << 20), ("thumb", (16 << 20) + 4)],
)
@pytest.mark.parametrize("beyond", [False, True])
def test_a_nop_is_held_to_the_reach_of_its_jump(name, reach, beyond, tmp_path):
    dialect = DIALECTS[name]
    source = dialect.prelude + "\n" + function(site(dialect.nop, "cold", "off", dialect.fields))
    source += function("cold: nop", "_start.cold", ".far") + KEY
    placing = ["-Ttext=0x10000000", f"--section-start=.far={0x10000000 + reach - 4 * (not beyond):#x}"]
    _, out = build(tmp_path, dialect.target, source, link=placing)
    assert problems(check(out, only=["jumplabel"])) == ({("target-in-reach", "too-far")} if beyond else set())


def test_a_compressed_riscv_site_is_illegal(tmp_path):
    source = function(site("c.nop; c.nop", "1f", "off") + "1: ret") + KEY
    for file in build(tmp_path, "riscv64", source, "-march=rv64gc"):
        assert problems(check(file, only=["jumplabel"])) == {("site-encoding", "bytes")}


@pytest.mark.parametrize(("machine", "form"), EMULATED, ids=lambda value: getattr(value, "name", value))
def test_the_emulator_agrees_with_every_encoding(machine, form):
    cpu = stepper(
        machine, 8 if form.jump.reach.step > 1 and machine != 40 else 4 + 4 * (machine == 62), form.name == "Thumb"
    )
    form = form._replace(order="big") if machine in BIG_ENDIAN else form
    reach = form.jump.reach[:-8]

    @settings(max_examples=60)
    @given(st.integers(0, len(reach) - 1) | st.integers(-40, 40).map(lambda step: len(reach) // 2 + step))
    def agrees(index):
        distance = reach[index]
        assert form.jump.decode(form.jump.encode(distance)) == distance
        assert cpu.step(form.encode(True, distance)).distance == distance
        assert cpu.step(form.encode(False, distance)).distance == form.size

    agrees()
    # The emulator has one page, and an instruction at the target may lie across its end.
    near_the_end = [distance for distance in range(4096 - 32, 4096 + 8) if distance in reach]
    assert [cpu.step(form.encode(True, distance)).distance for distance in near_the_end] == near_the_end
