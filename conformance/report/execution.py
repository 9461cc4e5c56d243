"""Executes the notebooks with papermill, from this one process, and turns them into pages."""

import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbconvert import HTMLExporter
from traitlets.config import Config

import conformance
from conformance.base.errors import UserError, unknown
from conformance.base.places import NOTEBOOKS, without_home
from conformance.report.html import IN_A_SITE

_KERNEL = "elfconform"
_CELL_SECONDS = 600


@dataclass
class ExecutedNotebook:
    name: str
    title: str
    position: int
    group: str
    menu: str
    body: str = ""
    error: str = ""


def report_notebooks() -> list[Path]:
    """The workbench runs linkers and is for JupyterLab, so it is none of them."""
    return [path for path in sorted(NOTEBOOKS.glob("*.ipynb")) if path.stem != "workbench"]


def execute_notebooks(names: Sequence[str], results: Sequence[Path], folder: Path, jobs: int) -> list[ExecutedNotebook]:
    """Writes the named notebooks, or all, into `folder`. One that fails loses no other."""
    sources = report_notebooks()
    known = [*(source.stem for source in sources), "none"]
    for name in set(names).difference(known):
        raise UserError(unknown("notebook", name, known))
    sources = [source for source in sources if source.stem in names or not names]
    parameters = {"results": [without_home(str(path.absolute())) for path in results]}
    with private_kernel() as scratch, ThreadPoolExecutor(jobs) as pool:
        executed = list(pool.map(lambda source: execute(source, folder, parameters, scratch), sources))
    exporter = HTMLExporter(  # type: ignore[no-untyped-call]
        template_name="basic", exclude_input=True, exclude_output_prompt=True, exclude_anchor_links=True
    )
    for run, notebook in executed:
        if not run.error:
            run.body = exporter.from_notebook_node(notebook)[0]
    return sorted((run for run, _ in executed), key=lambda run: run.position)


def execute(source: Path, folder: Path, parameters: dict[str, Any], scratch: Path) -> tuple[ExecutedNotebook, Any]:
    stored = nbformat.read(source, 4)  # type: ignore[no-untyped-call]
    title, place = stored.cells[0].source.partition("\n")[0].lstrip("# "), stored.metadata.get("elfconform", {})
    run = ExecutedNotebook(
        source.stem, title, place.get("position", 99), place.get("group", "Notebooks"), place.get("menu", title)
    )
    # Sockets in a private folder: no port is opened, and the kernel has no unencrypted TCP to warn of.
    config = Config({"KernelManager": {"transport": "ipc", "ip": str(scratch / source.stem[:24])}})
    try:
        notebook = papermill.execute_notebook(
            str(source),
            None,
            parameters,
            kernel_name=_KERNEL,
            progress_bar=False,
            request_save_on_cell_execute=False,
            execution_timeout=_CELL_SECONDS,
            config=config,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        run.error = f"cell {error.cell_index}: {error.ename}: {error.evalue}"
        return run, None
    except (RuntimeError, TimeoutError) as error:
        run.error = f"its kernel failed: {error}"
        return run, None
    notebook.metadata.kernelspec = stored.metadata.kernelspec
    notebook.metadata.pop("papermill", None)
    nbformat.write(notebook, folder / source.name)  # type: ignore[no-untyped-call]
    return run, notebook


@contextlib.contextmanager
def private_kernel() -> Iterator[Path]:
    """A kernel of this Python and this package, whatever the user's own `python3` kernel is."""
    # A socket's path may have only about 100 bytes.
    parent = None if len(tempfile.gettempdir()) < 40 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="elfconform-", dir=parent) as name:
        scratch = Path(name)
        (scratch / "kernels" / _KERNEL).mkdir(parents=True)
        spec = {
            "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
            "display_name": _KERNEL,
            "language": "python",
            "env": {IN_A_SITE: "1", "IPYTHONDIR": name, "PYTHONPATH": str(Path(conformance.__file__).parent.parent)},
        }
        (scratch / "kernels" / _KERNEL / "kernel.json").write_text(json.dumps(spec))
        before = os.environ.get("JUPYTER_PATH")
        os.environ["JUPYTER_PATH"] = name
        try:
            yield scratch
        finally:
            del os.environ["JUPYTER_PATH"]
            if before is not None:
                os.environ["JUPYTER_PATH"] = before
