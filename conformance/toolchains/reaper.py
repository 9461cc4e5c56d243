"""Ends the tools and removes the folders of a process that is killed outright, and so cannot do that itself."""

import atexit
import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

# It reads `+ TARGET` and `- TARGET`, and acts on those that are left when our end of the pipe closes.
_SCRIPT = """
while read -r sign target; do
    for one; do shift; [ "$one" = "$target" ] || set -- "$@" "$one"; done
    [ "$sign" = - ] || set -- "$@" "$target"
done
for target; do
    case $target in
    /*) rm -rf -- "$target" || { sleep 1; rm -rf -- "$target"; } ;;
    *) kill -s KILL -- "$target" ;;
    esac
done
"""


class _Reaper:
    def __init__(self) -> None:
        self._shell: subprocess.Popen[bytes] | None = None
        self._pipe = -1
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            if self._pipe < 0:
                theirs, self._pipe = os.pipe()
                with open(theirs, "rb") as lines:
                    quiet = subprocess.DEVNULL
                    self._shell = subprocess.Popen(
                        ["/bin/sh", "-c", _SCRIPT],
                        stdin=lines,
                        stdout=quiet,
                        stderr=quiet,
                        cwd="/",
                        start_new_session=True,
                    )

    def tell(self, line: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self._pipe, os.fsencode(f"{line}\n"))

    def forget(self) -> None:
        """A forked worker starts a shell of its own."""
        with contextlib.suppress(OSError):
            os.close(self._pipe)
        self._shell, self._pipe, self._lock = None, -1, threading.Lock()

    def stop(self) -> None:
        shell = self._shell
        self.forget()
        if shell:
            shell.wait()


_reaper = _Reaper()
os.register_at_fork(after_in_child=_reaper.forget)
atexit.register(_reaper.stop)


@contextlib.contextmanager
def reaped(target: int | Path) -> Iterator[None]:
    """A process group is killed, or a folder removed, if this process dies within the block."""
    word = str(target.absolute()) if isinstance(target, Path) else f"-{target}"
    assert "\n" not in word
    _reaper.start()
    _reaper.tell(f"+ {word}")
    try:
        yield
    finally:
        _reaper.tell(f"- {word}")
