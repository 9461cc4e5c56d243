import os
import signal

from conformance.engine.executor import run_tasks


def square_or_die(number):
    if number == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_only_the_task_that_kills_its_worker_is_lost():
    done = list(run_tasks(square_or_die, range(60), 2, lambda number: None))
    assert done == [None if number == 7 else number * number for number in range(60)]
