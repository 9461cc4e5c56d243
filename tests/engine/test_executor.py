import os
import signal
import subprocess
import sys

from conformance.engine.executor import LocalProcesses


def square_or_die(number):
    if number == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_only_the_task_that_kills_its_worker_is_lost():
    done = list(LocalProcesses(2).map(square_or_die, range(60), lambda number: None))
    assert done == [None if number == 7 else number * number for number in range(60)]


_ONE_WORKER_STARTS_LATE = """
import os, signal, time
from conformance.engine.executor import LocalProcesses

signal.signal(signal.SIGTERM, signal.default_int_handler)
forks = []
os.register_at_fork(after_in_parent=lambda: forks.append(1), after_in_child=lambda: time.sleep(len(forks)))
print(*LocalProcesses(2).map(abs, [-1, -2], abs))
"""


def test_a_worker_that_is_stopped_before_it_is_ready_says_nothing():
    done = subprocess.run([sys.executable, "-c", _ONE_WORKER_STARTS_LATE], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("1 2\n", "")
