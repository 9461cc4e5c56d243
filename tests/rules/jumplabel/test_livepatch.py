"""Livepatch modules, and modules for LoongArch."""

import pytest

from tests.support import check, output_of, pinned
from tests.support.jumplabel import KEYS, NOP5, function, problems, site


def assembled(folder, triple, source):
    (folder / "module.s").write_text(source)
    output_of(*pinned("llvm-mc-22").split(), f"-triple={triple}", "module.s", "-o", "module.ko", cwd=folder)
    return check(folder / "module.ko", only=["jumplabel"])


@pytest.mark.parametrize(("owner", "found"), [("vmlinux", set()), ("kvm", {("livepatch-key-is-the-kernels", "")})])
def test_whose_key_a_livepatch_may_use(tmp_path, owner, found):
    results = assembled(tmp_path, "x86_64", function(site(NOP5, "1f", f'".klp.sym.{owner}.key,0"') + "ret\n1: ret"))
    assert problems(results) == found
    assert not [one for one in results if ".klp.sym" in one.message]


@pytest.mark.parametrize(
    ("code", "key", "found"),
    [
        ("nop", "off", set()),
        ("b cold", "off+1", set()),
        ("b wrong", "off+1", {("jump-goes-to-target", "destination")}),
        ("bl cold", "off+1", {("site-encoding", "bytes")}),
    ],
)
def test_sites_of_loongarch(tmp_path, code, key, found):
    source = ".balign 4\n" + function(site(code, "cold", key) + "ret\nwrong: nop\ncold: ret") + KEYS
    results = assembled(tmp_path, "loongarch64", source)
    assert problems(results) == found
    assert "not-checked" not in {one.outcome for one in results}
