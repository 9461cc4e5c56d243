"""The fates that `%%case` shows for generated C, held against the bytes of each output."""

import random

import pytest

from conformance.notebook.snippet import try_case
from tests.support import compiler_with, pinned

COMMANDS = [
    "ld --gc-sections main.o -o out",
    "ld main.o -o out",
    "ld -s --gc-sections main.o -o out",
    "ld --gc-sections -e misspelt main.o -o out",
    "ld --icf=all --gc-sections main.o -o out",
    "ld -r main.o -o mid.o; ld --gc-sections mid.o -o out",
    "gcc -O1 -ffunction-sections -fdata-sections -Wl,--gc-sections main.c -o out",
]


def program(seed, entry):
    """Its text, and by section the bytes that only that section has. The name tells those that have none."""
    rng, lines, uses, marks = random.Random(seed), [], [], {}
    for number in range(14):
        name, constant = f"item{number}", rng.randrange(1 << 28, 1 << 31)
        scope = rng.choice(["", "__attribute__((used)) static "])
        kind = ["string", "function", "data", "constant", "zeros", "twin"][number % 6]
        word = constant.to_bytes(4, "little")
        if kind == "string":
            lines.append(f'{scope}__attribute__((noipa)) const char *{name}(void) {{ return "text {constant}"; }}')
            marks[f".rodata.{name}.str1.1"] = f"text {constant}".encode()
        elif kind in ("function", "twin"):
            factor = constant if kind == "function" else 0x12345679
            lines.append(f"{scope}__attribute__((noipa)) int {name}(void) {{ return {factor}; }}")
            marks |= {f".text.{name}": word} if kind == "function" else {}
        elif kind == "zeros":
            lines.append(f"{scope}int {name}[{rng.randrange(1, 60)}];")
        else:
            lines.append(f"{scope}{'const ' * (kind == 'constant')}int {name}[] = {{{constant}}};")
            marks[f"{'.rodata' if kind == 'constant' else '.data'}.{name}"] = word
        if rng.random() < 0.5:
            uses.append(f"sink = (long){name}{'()' * (kind in ('string', 'function', 'twin'))};")
    return "\n".join([*lines, f"volatile long sink; int {entry}(void) {{ {' '.join(uses)} return 0; }}\n"]), marks


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("command", COMMANDS)
def test_each_fate_agrees_with_the_bytes(command, seed):
    pinned("mold-2.40.4"), compiler_with("gcc")
    text, marks = program(f"{command}{seed}", "main" if command.startswith("gcc") else "_start")
    tried = try_case(command, text)
    assert len(tried.outputs) >= 3
    for linker, output in tried.outputs.items():
        data, own = output.path.read_bytes(), [one for one in output.picture.sections if one.file == "main.o"]
        assert own == output.picture.sections[: len(own)]
        assert not [one for one in output.picture.sections if one.output.startswith((".gnu.", ".dyn", ".rela"))]
        assert marks.keys() <= {one.name for one in own}
        symbols = output.elftools.get_section_by_name(".symtab")
        for one in own:
            is_there = one.fate in ("kept", "merged", "folded")
            assert one.fate != "unknown", (linker, one)
            assert bool(one.chain) == is_there, (linker, one)
            if one.name in marks:
                assert is_there == (marks[one.name] in data), (linker, one)
            elif one.name.startswith((".bss.", ".text.")) and symbols and one.fate != "folded":
                listed = symbols.get_symbol_by_name(one.name.rpartition(".")[2]) or []
                assert [symbol["st_value"] for symbol in listed] == [one.address] * is_there, (linker, one)


def test_why_leads_from_the_entry_point_to_a_live_string():
    code = '__attribute__((noipa)) const char *f(void) { return "text"; }\nint _start(void) { return *f(); }\n'
    for output in try_case("ld --gc-sections main.o -o out", code).outputs.values():
        chain = [one.name for one in output.picture.why(".rodata.f.str1.1").sections]
        assert chain == [".text._start", ".text.f", ".rodata.f.str1.1"]
