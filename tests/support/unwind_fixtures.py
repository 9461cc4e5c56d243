import pytest

from conformance.live.unwind import sampling
from tests.support import pinned, program


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    """Builds the program with the known call chain."""

    def build(milliseconds, *flags, binutils="2.46.1", as_flags=("--gsframe",), ld_flags=()):
        output = tmp_path_factory.mktemp("chain") / "chain"
        tools = [pinned(f"gnu-as-{binutils}"), *as_flags], [pinned(f"gnu-ld-{binutils}"), *ld_flags]
        return sampling.build_chain(output, milliseconds, [program("gcc"), *flags], *tools)

    return build


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """Records a command, where the kernel allows that."""
    program("perf")

    def run(command, *options):
        return sampling.record(tmp_path_factory.mktemp("recording") / "perf.data", command, *options)

    try:
        run(["true"])
    except sampling.CannotSample as reason:
        pytest.skip(f"may not sample our own processes: {reason}")
    return run
