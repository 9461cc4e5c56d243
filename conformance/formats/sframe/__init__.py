"""SFrame stack trace tables: versions 1 to 3, for AMD64, AArch64 and s390x.

    sframe = sframe_of(elf)             # or read_sframe(path)
    sframe.tables                       # one for each header, so several if a linker concatenated them
    function = sframe.function_at(pc)   # in an object: sframe.function_at(offset, section)
    frame = function.frame_at(pc)       # or every row: function.rows()
    frame.cfa, frame.ra, frame.fp       # each a `Recovery`; `frame.outermost` ends a stack trace

A header that cannot be read ends its section's walk and is kept in `sframe.damage`. Rows that cannot be read raise
`Undecodable`. To write a table, see `conformance.formats.sframe.writer`.
"""

from conformance.formats.sframe.container import Container, SFrame, read_sframe, sframe_of
from conformance.formats.sframe.frames import Frame, Recovery
from conformance.formats.sframe.layout import Abi, Header, Undecodable
from conformance.formats.sframe.table import Function, Row, Table

__all__ = [
    "Abi",
    "Container",
    "Frame",
    "Function",
    "Header",
    "Recovery",
    "Row",
    "SFrame",
    "Table",
    "Undecodable",
    "read_sframe",
    "sframe_of",
]
