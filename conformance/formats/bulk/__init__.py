"""Large tables as numpy arrays.

These readers only ever acquit. What they cannot prove right is read an entry at a time, as a small table is, so a
verdict never depends on which way was taken.
"""

import sys

FEWEST_TO_IMPORT = 12_000
"""Below this many entries, importing numpy costs more than it saves."""
FEWEST = 100


def pays(entries: int) -> bool:
    return entries >= (FEWEST if "numpy" in sys.modules else FEWEST_TO_IMPORT)
