import subprocess

import pytest

from tests.support.buildid import Compiler


@pytest.fixture
def cc(tmp_path):
    return Compiler(tmp_path)


@pytest.fixture
def start():
    """Starts a program of `Compiler`, and returns once it is in `main`. It ends when its input does."""
    started = []

    def start_one(*argv, cwd=None):
        process = subprocess.Popen(list(map(str, argv)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=cwd)
        started.append(process)
        assert process.stdout.read(1) == b"!"
        return process

    yield start_one
    for process in started:
        process.communicate()
