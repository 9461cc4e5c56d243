"""`run --keep`: leaves a cell's files in a folder of its own."""

import re
from pathlib import Path

from conformance.base.output_folder import OutputFolder
from conformance.model.records import Subject


def keep_cell(cell: Subject, built: Path, parent: Path) -> None:
    tools = cell.subject.removeprefix(cell.case or "")
    path = parent / (cell.case or "") / re.sub(r"[^\w.=+#-]+", "_", tools).strip("_")
    OutputFolder(path).take(built, prune=True)
