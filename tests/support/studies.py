import shlex
import sys

from tests.support import ROOT, elfconform, json_lines, pinned


def measured(*arguments):
    """The measurements of one `study` command."""
    done = elfconform("study", *arguments, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json_lines(done.stdout, "measurement")


def outcomes(lines, name, *keys):
    """The values of the measurements called `name`, by the values of those labels."""
    return {tuple(line["labels"][key] for key in keys): line["value"] for line in lines if line["name"] == name}


def prototype(folder, linker, before="", after=""):
    """The --linker of a script around a pinned linker. Its code sees `words`, and afterwards `elf` and `data`."""
    script = folder / "prototype.py"
    script.write_text(f"""
import pathlib, subprocess, sys
sys.path.insert(0, {str(ROOT)!r})
from conformance.formats.elf import Elf
words = sys.argv[1:]
{before}
if (status := subprocess.call([{pinned(linker)!r}, *words])) or "-o" not in words:
    sys.exit(status)
output = pathlib.Path(words[words.index("-o") + 1])
elf, data = Elf(output.read_bytes()), bytearray(output.read_bytes())
{after}
output.write_bytes(data)
""")
    return f"prototype={shlex.join([sys.executable, '-S', str(script)])}"
