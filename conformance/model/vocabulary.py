"""The words that results are made of. Their spellings are stored in results files, so they never change."""

from enum import StrEnum

AREA_TITLES = {
    "gabi": "Sections, symbols and scripts",
    "reloc": "Relocations",
    "ehframe": "Exception tables",
    "program": "Whole programs",
    "sframe": "SFrame",
    "stapsdt": "USDT probes",
    "buildid": "Build-ids",
    "jumplabel": "Jump labels",
    "unwind": "Unwinding",
    "elf": "Readable files",
}
_FIRST_AREAS = tuple(AREA_TITLES)


def area_order(area: str) -> tuple[int, str]:
    """The order in which areas are shown. Any other name comes last."""
    return _FIRST_AREAS.index(area) if area in _FIRST_AREAS else len(_FIRST_AREAS), area


class Level(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"

    @property
    def rank(self) -> int:
        return _LEVEL_RANKS[self]


class Blame(StrEnum):
    """Who must change. Only `linker` counts against a linker."""

    PRODUCER = "producer"
    ASSEMBLER = "assembler"
    LINKER = "linker"
    POST_PROCESSOR = "post-processor"
    FORMAT = "format"
    UNKNOWN = "unknown"


class Outcome(StrEnum):
    """In rising order of precedence: a cell with several results shows the last."""

    PASS = "pass"
    NOT_CHECKED = "not-checked"
    OBSERVED = "observed"
    UNSUPPORTED = "unsupported"
    FAIL = "fail"
    INTERNAL_ERROR = "internal-error"
    TIMEOUT = "timeout"
    CRASH = "crash"

    @property
    def rank(self) -> int:
        return _OUTCOME_RANKS[self]

    @property
    def is_finding(self) -> bool:
        """Whether the subject did something wrong."""
        return self in _FINDINGS


class Phase(StrEnum):
    """Where a cell stopped, if that was before its rules could speak."""

    PROBE = "probe"
    TRANSLATE = "translate"
    LINK = "link"
    POST_PROCESS = "post-process"
    RUN = "run"


class SubjectKind(StrEnum):
    FILE = "file"
    LINK = "link"
    CELL = "cell"
    HABIT = "habit"
    ACROSS_FILES = "across-files"
    OTHER = "other"


class SourceKind(StrEnum):
    SPECIFICATION = "specification"
    """A published requirement: the gABI, the SFrame specification, DWARF. An implementation is none."""
    DRAFT = "draft"
    """A clause that only the next, unpublished edition of a specification has."""
    EXTENSION = "extension"
    """What a vendor documents beyond the specifications, such as the GNU ld manual."""
    CONSUMER = "consumer"
    PRACTICE = "practice"
    PROPOSAL = "proposal"


_FINDINGS = frozenset((Outcome.FAIL, Outcome.TIMEOUT, Outcome.CRASH))
_LEVEL_RANKS = {level: rank for rank, level in enumerate(Level)}
_OUTCOME_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}


LACKS_OPTION = "lacks-option"
"""The cause of an `unsupported` cell whose linker refuses one of its options in any link."""
