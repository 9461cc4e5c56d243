"""Where the suite keeps its data and its cache."""

import os
import re
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the data inside the package; a checkout has it beside the package.
_DATA = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

CORPUS = _DATA / "corpus"
NOTEBOOKS = _DATA / "notebooks"


def without_home(text: str, stand_in: str = "~") -> str:
    """What is saved may be sent to others, so it does not name the user's home folder."""
    home = os.path.expanduser("~").rstrip("/")
    return re.sub(rf"(?<![\w/.-]){re.escape(home)}(?![\w.-])", lambda _: stand_in, text) if home else text


def cache_folder() -> Path:
    if chosen := os.environ.get("ELFCONFORM_CACHE"):
        return Path(chosen).absolute()
    import platformdirs

    return platformdirs.user_cache_path("elfconform")


def toolchains_folder() -> Path:
    return cache_folder() / "toolchains"
