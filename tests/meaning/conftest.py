import shutil

import pytest

from tests.support import output_of, pinned, program, sdt_header

LIBRARY = """
#include <sys/sdt.h>
int puts(const char *), plugins(void);
int numbers[4] = {1, 2, 3, 4}, others[4] = {5, 6, 7, 8};
static int hidden_one = 1, hidden_two = 2;
int *pointer = &hidden_one, *spare = &hidden_two, *exported = numbers;
__thread int own = 3;
__attribute__((noinline)) static int left(void) { return puts("left") + 1; }
__attribute__((noinline)) static int right(void) { return puts("right") + 2; }
__attribute__((constructor)) static void first(void) { numbers[0] = 9; }
__attribute__((constructor)) static void second(void) { others[1] = 8; }
int choose(void) { STAP_PROBE(demo, chosen); return left() + own; }
int other(void) { return right() + choose(); }
int start(void) { return plugins(); }
"""


class Workshop:
    def __init__(self, folder):
        self.folder = folder

    def link(self, name, *flags, linker="gnu-ld-2.46.1", inputs=("lib.o",), kind="-shared"):
        shim = self.folder / linker
        if not shim.exists():
            shim.mkdir()
            (shim / "ld").symlink_to(pinned(linker))
        argv = [f"-B{shim}", "-fno-lto", kind, "-Wl,--build-id,--hash-style=both,-z,relro", *flags, *inputs]
        output_of(program("gcc"), *argv, "-o", name, cwd=self.folder)
        return self.folder / name

    def compile(self, name, source, *flags):
        (self.folder / f"{name}.c").write_text(source)
        output_of(
            program("gcc"), "-O1", "-g", "-fdebug-prefix-map=/=./", "-fPIC", *flags, "-c", f"{name}.c", cwd=self.folder
        )
        return self.folder / f"{name}.o"

    def edited(self, path, *argv):
        """By a tool that works in place."""
        copy = shutil.copy(path, self.folder / "edited")
        output_of(program(argv[0]), *argv[1:], copy, cwd=self.folder)
        return copy


@pytest.fixture
def shop(tmp_path):
    sdt_header()
    shop = Workshop(tmp_path)
    shop.compile("lib", LIBRARY)
    return shop
