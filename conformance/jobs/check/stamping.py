"""Marks each finished input in the results, so that `--resume` need not read it again."""

from collections.abc import Iterable, Iterator

from conformance.formats.stamps import file_stamp
from conformance.model.records import Stamp, Subject


class Stamper:
    """An input's stamp goes last on its last subject. That of a package with no ELF file waits for the next one."""

    def __init__(self) -> None:
        self.finished: dict[str, int] = {}
        """The earlier inputs that are unchanged, and how many files each passed over."""
        self._waiting: list[Stamp] = []

    def stamped(self, subjects: list[Subject], stamp: Stamp) -> list[Subject]:
        if subjects:
            subjects[-1].stamps, self._waiting = [*self._waiting, stamp], []
        elif stamp.digest and stamp.passed_over > 1:
            self._waiting.append(stamp)
        return subjects

    def unchanged(self, earlier: Iterable[Subject]) -> Iterator[Subject]:
        subjects: list[Subject] = []
        for subject in earlier:
            subjects.append(subject)
            for stamp in (stamps := subject.stamps):
                if stamp.digest and stamp.digest == file_stamp(stamp.of):
                    self.finished[stamp.of] = stamp.passed_over
                    yield from self.stamped(subjects if stamp is stamps[-1] else [], stamp)
            subjects = [] if stamps else subjects
