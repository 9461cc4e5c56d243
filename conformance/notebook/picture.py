"""A link as a picture: input sections on the left, and the output sections that hold them on the right."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from conformance.base.errors import UserError, unknown
from conformance.linkmodel.memory_map import MappedRegion, memory_map
from conformance.linkmodel.section_map import Fate, MappedSection, section_map
from conformance.linkmodel.view import LinkModel
from conformance.report.html import render
from conformance.report.tally import counted

if TYPE_CHECKING:
    from pandas import DataFrame

_ROWS_DRAWN = 48
ROW = 22


@dataclass(frozen=True)
class _Box:
    name: str
    first: int
    rows: int


class LinkPicture:
    def __init__(self, title: str, sections: Sequence[MappedSection], regions: Sequence[MappedRegion] = ()) -> None:
        self.title, self.sections, self.regions = title, list(sections), list(regions)

    @classmethod
    def of(cls, title: str, model: LinkModel) -> "LinkPicture":
        return cls(title, section_map(model), memory_map(model))

    def why(self, name: str) -> "LinkPicture":
        """Only a section, named as `.text.f` or `a.o(.text.f)`, and the chain that keeps it alive."""
        wanted = [one for one in self.sections if name in (one.name, one.label)]
        if not wanted:
            raise UserError(unknown("input section", name, {one.name for one in self.sections}))
        labels = dict.fromkeys(label for one in wanted for label in (*one.chain, one.label))
        by_label = {one.label: one for one in self.sections}
        return LinkPicture(f"{self.title}: why {name}", [by_label[label] for label in labels if label in by_label])

    def to_frame(self) -> "DataFrame":
        from conformance.report.frames import frame

        return frame(map(asdict, self.sections), list(MappedSection.__dataclass_fields__))

    @property
    def counts(self) -> str:
        counts = Counter(one.fate for one in self.sections)
        return ", ".join(f"{counts[fate]:,} {fate}" for fate in Fate if counts[fate])

    def __repr__(self) -> str:
        return f"<LinkPicture of {counted(len(self.sections), 'input section')}: {self.counts}>"

    def _repr_html_(self) -> str:
        drawn = self.sections[:_ROWS_DRAWN]
        # Folded sections share a place, and so a row on the right.
        places = sorted({(one.address or 0, one.output) for one in drawn if one.output}, key=self._output_order)
        slots = {place: row for row, place in enumerate(places)}
        names = [output for _, output in places]
        boxes = [_Box(name, names.index(name), names.count(name)) for name in dict.fromkeys(names)]
        rows = {one.label: row for row, one in reversed(list(enumerate(drawn)))}
        arcs = [(rows[one.chain[-2]], row) for row, one in enumerate(drawn) if one.chain[1:] and one.chain[-2] in rows]
        flow = render("inline/picture.html", picture=self, drawn=drawn, slots=slots, boxes=boxes, arcs=arcs, step=ROW)
        return flow + (render("inline/memory_map.html", regions=self.regions, step=ROW) if self.regions else "")

    def _output_order(self, place: tuple[int, str]) -> tuple[int, str, int]:
        """Output sections by their lowest address, and places within each by theirs."""
        address, output = place
        return min(one.address or 0 for one in self.sections if one.output == output), output, address
