"""A tool's family and release come from its own version line."""

import pytest

from conformance.toolchains.find import pinned_tool
from conformance.toolchains.process import Limits
from conformance.toolchains.tool import Tool, started
from tests.support import pinned


@pytest.mark.parametrize(
    ("name", "family", "release"),
    [
        ("gnu-ld-2.46.1", "gnu-ld", "2.46.1"),
        ("gold-2.43", "gold", "2.43"),
        ("lld-22", "lld", "22."),
        ("mold-2.40.4", "mold", "2.40.4"),
    ],
)
def test_pinned_linkers(name, family, release):
    pinned(name)
    described = started(pinned_tool("linker", name), Limits()).to_json()
    assert (described["family"], described["origin"]) == (family, "pinned")
    assert described["release"].startswith(release)


def test_an_unknown_tool_is_its_own_family():
    assert (
        Tool("linker", "mine", ("mine",), "my linker 0.3").to_json().items()
        >= {"family": "mine", "release": "0.3"}.items()
    )
