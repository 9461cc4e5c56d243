"""The model of the linking rules that the gabi link rules share.

`inputs` is the graph of sections, `tracker` finds each in the output, `resolution` says which had to go,
and `fates` which had to stay. Only this file is loaded until a link is judged.
"""

import functools
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING

from conformance.model.finding import Findings
from conformance.model.subjects import Link

if TYPE_CHECKING:
    from conformance.linkmodel.fates import LinkModel


class Need(Enum):
    """Why a section must be in the output. Each has one rule, so that one loss gives one finding."""

    REACHED = auto()
    RETAINED = auto()
    GROUP = auto()
    PLAIN_GROUP = auto()
    LINK_ORDER = auto()
    NOTE = auto()
    START_STOP = auto()
    UNKNOWN = auto()
    COMPRESSED = auto()
    EXCLUDED = auto()


class Drop(Enum):
    """Why a section must not be in the output."""

    COMDAT = auto()
    EXCLUDED = auto()
    SCRIPT = auto()


def model_of(link: Link) -> "LinkModel":
    from conformance.linkmodel.fates import LinkModel

    if LinkModel not in link.memo:
        link.memo[LinkModel] = LinkModel(link)
    model: LinkModel = link.memo[LinkModel]
    return model


def modelled(judge: Callable[["LinkModel"], Findings]) -> Callable[[Link], Findings]:
    """Lets a link rule take the model of its link."""
    return functools.wraps(judge)(lambda link: judge(model_of(link)))
