"""The symbols of IR, against each compiler's own nm."""

import random

import pytest

from conformance.base import constants as c
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.ir import ir_in_bitcode, ir_in_object, is_slim
from conformance.formats.response_files import expand_response_files, response_file_of
from tests.support import output_of, program

SOURCE = """
extern "C" {
int imported(), optional() __attribute__((weak));
__attribute__((weak)) int fallback() { return 1; }
__attribute__((visibility("hidden"))) int hidden() { return optional(); }
__attribute__((visibility("protected"))) int shown() { return imported(); }
static int private_one() { return 2; }
inline int shared_copy() { return private_one(); }
int (*taken)() = shared_copy;
}
"""
COMPILERS = {
    "gcc": ("gcc-nm", lambda data: ir_in_object(Elf(data))),
    "clang": ("llvm-nm", lambda data: ir_in_bitcode(Contents(data))),
}


def compiled(folder, compiler, *flags):
    (folder / "a.cc").write_text(SOURCE)
    output_of(program(compiler), "-flto", "-fno-exceptions", *flags, "-c", "a.cc", cwd=folder)
    return (folder / "a.o").read_bytes()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_symbols_are_those_of_nm(tmp_path, compiler):
    nm, read = COMPILERS[compiler]
    symbols = {one.name: one for one in read(compiled(tmp_path, compiler)).symbols}
    listed = dict(line.split()[:-3:-1] for line in output_of(program(nm), "-g", tmp_path / "a.o").splitlines())
    assert {name: (one.defined, one.weak) for name, one in symbols.items()} == {
        name: (letter not in "Uw", letter in "Ww") for name, letter in listed.items()
    }
    assert [symbols[name].visibility for name in ("hidden", "shown")] == [c.STV_HIDDEN, c.STV_PROTECTED]
    assert {name: one.comdat for name, one in symbols.items() if one.comdat} == {"shared_copy": "shared_copy"}


def test_a_fat_object_is_not_slim(tmp_path):
    assert [is_slim(Elf(compiled(tmp_path, "gcc", *flags))) for flags in ((), ("-ffat-lto-objects",))] == [True, False]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_damage_is_named(tmp_path, compiler):
    clean, dice, refused = compiled(tmp_path, compiler), random.Random(0), 0
    for _ in range(1000):
        damaged = bytearray(clean)
        for _ in range(20):
            damaged[dice.randrange(4, len(clean))] = dice.randrange(256)
        try:
            COMPILERS[compiler][1](bytes(damaged))
        except Malformed:
            refused += 1
    assert refused


def test_a_response_file_gives_its_words_back(tmp_path):
    words = ["a b", "", "it's", 'say "x"', "back\\slash", "line\nbreak", "caf\udce9"]
    (tmp_path / "words").write_bytes(response_file_of(words))
    assert expand_response_files(["@words"], tmp_path) == words
