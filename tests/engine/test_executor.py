import os
import signal

from conformance.engine.executor import LocalProcesses


def square_or_die(number):
    if number == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_only_the_task_that_kills_its_worker_is_lost():
    done = list(LocalProcesses(2).map(square_or_die, range(60), lambda number: None))
    assert done == [None if number == 7 else number * number for number in range(60)]
