"""Makes the environment that ./nox runs from. Uses nothing but the standard library."""

import importlib.util
import shutil
import subprocess
import sys
import venv
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036  # this is the check that tells the user
    sys.exit("elfconform needs Python 3.11 or newer; set PYTHON to one")

folder = Path(sys.argv[1])
# Debian's Python lacks ensurepip without python3-venv; an outer pip can still fill the environment.
own_pip = importlib.util.find_spec("ensurepip") is not None
venv.create(folder, clear=True, symlinks=True, with_pip=own_pip)
python = str(folder / "bin" / "python")
if own_pip:
    installer = [python, "-m", "pip", "install"]
elif importlib.util.find_spec("pip"):
    installer = [sys.executable, "-m", "pip", "--python", python, "install"]
elif shutil.which("uv"):
    installer = ["uv", "pip", "install", "--python", python]
else:
    sys.exit("this Python has neither ensurepip nor pip; on Debian and Ubuntu, install python3-venv")
if subprocess.call([*installer, "--quiet", "--constraint", "constraints.txt", "nox", "uv"]):
    sys.exit("cannot install nox and uv")
shutil.copy("constraints.txt", folder)
