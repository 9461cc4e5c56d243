"""Links under scripts that others wrote."""

import contextlib
import subprocess

import pytest

from conformance.experiments.inputs import scripted_links
from conformance.experiments.planting import PROOF, is_serious
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.model.options import Options
from conformance.toolchains import debian
from tests.support import missing, output_of, pinned, program


def assert_proved(links, output, linker=None, share=0.999):
    verified = total = 0
    for link in links:
        argv = [linker or link.gnu_ld, *link.words, "-o", str(output)]
        with contextlib.chdir(link.folder):
            output_of(*argv)
            subject = RealLink(Invocation.of(argv)).judge(Options(), PROOF)
        assert [one.message for one in subject.results if is_serious(one)] == []
        verified += subject.coverage["relocations"]["verified"]
        total += subject.coverage["relocations"]["total"]
    assert verified >= share * total > 0


@pytest.mark.parametrize("linker", [None, pytest.param("lld-22", marks=pytest.mark.slow)])
def test_programs_under_the_default_scripts(tmp_path, linker):
    program("g++")
    static, *others = scripted_links.default_script_links(tmp_path)
    assert_proved(others if linker else [static, *others], tmp_path / "out", linker and pinned(linker))


@pytest.mark.slow
@pytest.mark.parametrize("name", scripted_links.BOARDS)
def test_firmware_that_is_proved_runs(tmp_path, name):
    board = scripted_links.BOARDS[name]
    program(board.machine.split()[0])
    program(f"{board.triple}-gcc")
    # On RV32, some high parts of the addresses of floating-point constants are not joined with their low parts.
    share = 0.995 if name == "RV32" else 0.999
    assert_proved([scripted_links.firmware_link(tmp_path / "build", board)], tmp_path / "out", share=share)
    done = subprocess.run(board.emulation(tmp_path / "out"), capture_output=True, timeout=60, check=True)
    assert scripted_links.FIRMWARE_PRINTS.encode() in done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("project", scripted_links.PROJECTS)
def test_projects_with_scripts_of_their_own(tmp_path, project):
    try:
        links = scripted_links.project_links(project)
    except debian.Unavailable as reason:
        missing(reason)
    assert_proved(links, tmp_path / "out")
