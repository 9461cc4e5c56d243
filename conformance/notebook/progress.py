"""A progress bar in a notebook's output."""

import sys
import time
from typing import Any

_QUIET_SECONDS = 1.0


class Progress:
    """Shows nothing outside a notebook, or for work that is soon done."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._started = time.monotonic()
        self._handle: Any = None

    def __enter__(self) -> "Progress":
        return self

    def __call__(self, done: int, total: int) -> None:
        if "ipykernel" not in sys.modules or time.monotonic() - self._started < _QUIET_SECONDS:
            return
        from IPython.display import display

        bar = {"text/html": f'<progress value="{done}" max="{total}"></progress> {self._label}: {done:,} of {total:,}'}
        if self._handle is None:
            self._handle = display(bar, raw=True, display_id=True)  # type: ignore[no-untyped-call]
        else:
            self._handle.update(bar, raw=True)

    def __exit__(self, *_: object) -> None:
        if self._handle is not None:
            self._handle.update({"text/html": ""}, raw=True)
