"""The way from a file to its SFrame data."""

from conformance.formats.elf import Elf
from conformance.formats.sframe import Container, Table
from conformance.formats.sframe_presence import has_sframe
from conformance.model.subjects import File
from conformance.rules.sframe._analysis import Analysis, analyse, analyse_what_remains


def analysis_of(file: File) -> Analysis | None:
    """What a link wrote is analysed whole, because the link's rules follow each function. So is what BOLT did."""
    is_whole = file.made_by or not has_sframe(file.elf) or file.elf.section(".bolt.org.text")
    return whole_analysis_of(file) if is_whole else analyse_what_remains(file.elf)


def whole_analysis_of(file: File) -> Analysis | None:
    return analyse(file.elf) if has_sframe(file.elf) else None


def containers_of(file: File) -> list[Container]:
    analysis = analysis_of(file)
    return analysis.sframe.containers if analysis else []


def tables_of(file: File) -> list[Table]:
    analysis = analysis_of(file)
    return analysis.sframe.tables if analysis else []


def in_user_space(elf: Elf) -> bool:
    """A program or library. A kernel lives in the upper half, and finds its own table by symbols."""
    return elf.linked and not any(segment.address >> 63 for segment in elf.loads if segment.executable)
