"""The one join of the records in a link's inputs to those in its output, by the code that each describes.

Probes, jump labels and SFrame functions are all such records.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from conformance.formats.elf import Section
from conformance.linkmodel.image.output import Place
from conformance.linkmodel.liveness.liveness import Drop

In = TypeVar("In")
Out = TypeVar("Out")
Position = tuple[Section | None, int]
"""As decoders give it: an address, or a section and offset in an object."""


@dataclass(frozen=True, kw_only=True)
class Placed:
    place: Place
    certain: bool
    """If not, the bytes there are right, but may have come from a copy in another object."""
    relocatable: bool

    @property
    def position(self) -> Position:
        return (self.place.section, self.place.offset) if self.relocatable else (None, self.place.address)


@dataclass(frozen=True)
class Gone:
    drop: Drop | None
    """Why it had to go, if it had to."""


@dataclass(frozen=True)
class Unknown:
    reason: str


Location = Placed | Gone | Unknown


@dataclass
class Meeting(Generic[In, Out]):
    """The records about one place of the output."""

    inputs: list[In] = field(default_factory=list)
    outputs: list[Out] = field(default_factory=list)
    certain: list[In] = field(default_factory=list)
    """Those of `inputs` whose own code is there, and not a copy of it."""


class Join(Generic[In, Out]):
    def __init__(
        self,
        inputs: Iterable[In],
        locate: Callable[[In], Location],
        outputs: Iterable[Out],
        position_of: Callable[[Out], Position],
    ) -> None:
        self.at: dict[Position, Meeting[In, Out]] = {}
        self.gone: list[tuple[In, Drop | None]] = []
        self.unknown: list[In] = []
        for record in inputs:
            match locate(record):
                case Placed(position=position, certain=certain):
                    meeting = self.at.setdefault(position, Meeting())
                    meeting.inputs.append(record)
                    meeting.certain += [record] if certain else []
                case Gone(drop):
                    self.gone.append((record, drop))
                case _:
                    self.unknown.append(record)
        for output in outputs:
            self.at.setdefault(position_of(output), Meeting()).outputs.append(output)

    @property
    def strays(self) -> list[Out]:
        """The output's records about places to which no input's record leads."""
        return [record for meeting in self.at.values() if not meeting.inputs for record in meeting.outputs]
