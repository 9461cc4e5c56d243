"""The notebook on what each option of a linker costs."""

import pandas as pd

from conformance.report import frames
from conformance.report.areas.shared import from_reference, lacking
from conformance.report.digest import Digest

TIME, SIZE = "link-options.time", "link-options.size"
BASE = "none"


def answer(digest: Digest) -> str:
    times, sizes = frames.measured(digest, TIME), frames.measured(digest, SIZE)
    if times.empty or sizes.empty:
        return lacking("timed link", "elfconform bench link-options")
    plain = times[times.option == BASE].sort_values("value")
    listed = ", ".join(f"{one.linker} {one.value:.0f} ms" for one in frames.each_row(plain))
    changed = changes(times, sizes)
    smallest = changed.sort_values("size (%)").iloc[0]
    real = changed[changed.difference == ""]
    return (
        f"A plain link takes: {listed}{from_reference(digest, TIME)} The smallest output is "
        f"{smallest['linker']}'s with "
        f"{smallest['option']}, {-smallest['size (%)']:.1f}% below its plain one. Of {len(changed)} options tried, "
        f"{len(real)} change the time by more than the noise."
    )


def changes(times: pd.DataFrame, sizes: pd.DataFrame) -> pd.DataFrame:
    """What each option does to a linker's time and to the size of its output."""
    size = {(one.linker, one.option): one.value for one in frames.each_row(sizes)}
    plain = {one.linker: one for one in frames.each_row(times) if one.option == BASE}
    rows = (
        {
            "linker": one.linker,
            "option": one.option,
            "size (%)": 100 * (size[one.linker, one.option] / size[one.linker, BASE] - 1),
        }
        | frames.against(one, plain[one.linker], "time (ms)")
        for one in frames.each_row(times)
        if one.option != BASE and one.linker in plain
    )
    return frames.frame(rows, ("linker", "option", "size (%)", "time (ms)", "difference"))
