"""The pinned linkers' outcomes are recorded, so that any change of verdict shows in review."""

from conformance.cases.loading import load_cases
from conformance.places import CORPUS
from conformance.toolchains.manifest import pinned_toolchains
from tests.support import elfconform, prefix

_PINNED_ROLES = {"as", "ld", "patch", "strip", "objcopy", "ar", "cp", "run"}


def test_every_cell_is_as_recorded():
    for name, toolchain in pinned_toolchains().items():
        if toolchain.serves("x86_64"):
            prefix(name)
    need_the_host = [case.id for case in load_cases()[0] if {step.role for step in case.commands} - _PINNED_ROLES]
    ignored = ",".join([*need_the_host, "stapsdt.live-*"])
    done = elfconform("run", "--target", "x86_64", "--expectations", CORPUS / "expectations", "--ignore", ignored)
    assert done.returncode == 0, f"{done.stdout}{done.stderr}If this is right, run ./nox -s expectations"
