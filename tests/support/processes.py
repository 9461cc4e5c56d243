"""For tests that watch the command's processes."""

import os
import sys
import time

import psutil

from tests.support import ROOT

COMMAND = (sys.executable, "-m", "conformance")
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
