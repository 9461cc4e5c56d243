"""What the rules about `.eh_frame` cite."""

from conformance.model.rule import Source
from conformance.model.vocabulary import SourceKind

LSB = Source(
    SourceKind.SPECIFICATION,
    "Linux Standard Base Core 5.0, 10.6: Exception Frames",
    "https://refspecs.linuxfoundation.org/LSB_5.0.0/LSB-Core-generic/LSB-Core-generic/ehframechpt.html",
)
SHOW_FRAMES = "readelf --debug-dump=frames {}"
