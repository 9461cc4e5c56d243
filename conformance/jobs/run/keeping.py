"""`run --keep`: leaves a cell's files in a folder of its own."""

import re
from pathlib import Path

from conformance.model.records import Subject
from conformance.output_folder import OutputFolder


def keep_cell(cell: Subject, built: Path, parent: Path) -> None:
    tools = cell.subject.removeprefix(cell.case or "")
    path = parent / (cell.case or "") / re.sub(r"[^\w.=+#-]+", "_", tools).strip("_")
    folder: OutputFolder = OutputFolder(path, lambda _: not folder.has_ledger and any(path.glob("*.o")))
    folder.take(built, prune=True)
