"""Which changes to a tool make its results stale."""

import time

from conformance.toolchains.stamps import command_stamp


def test_a_change_of_status_counts_unless_the_tool_is_pinned(tmp_path):
    (tmp_path / "pinned").mkdir()
    tool = tmp_path / "pinned/ld"
    tool.write_text("#!/bin/sh\n")

    def stamps():
        return [command_stamp([str(tool)], tmp_path / folder) for folder in ("pinned", "elsewhere")]

    as_pinned, as_given = stamps()
    # Longer than a tick of the file system's clock.
    time.sleep(0.05)
    (tmp_path / "shared").hardlink_to(tool)
    assert stamps()[0] == as_pinned
    assert stamps()[1] != as_given
