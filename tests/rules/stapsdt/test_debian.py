"""The probes that Debian ships."""

import re

import pytest

from conformance.formats.elf import Elf
from conformance.formats.stapsdt.notes import probes
from conformance.toolchains import debian
from tests.support import check, failures, missing, output_of, program

PACKAGES = {
    "libstdc++6": "usr/lib/*/libstdc++.so.6.*",
    "python3.11-minimal": "usr/bin/python3.11",
    "postgresql-15": "usr/lib/postgresql/15/bin/postgres",
    "libvirt0": "usr/lib/*/libvirt.so.0.*",
    "libruby3.1": "usr/lib/*/libruby-3.1.so.3.1.*",
}


def shipped(package, architecture):
    try:
        return next(debian.unpacked(package, architecture).glob(PACKAGES[package]))
    except debian.Unavailable as reason:
        missing(str(reason))


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["amd64", "arm64", "s390x", "armhf", "i386", "ppc64el"])
@pytest.mark.parametrize("package", PACKAGES)
def test_real_probes_are_read_as_readelf_reads_them_and_only_operands_and_thumb_are_flagged(package, architecture):
    path = shipped(package, architecture)
    pattern = r"Provider: (.*)\n\s+Name: (.*)\n\s+Location: (\w+).*\n\s+Arguments: (.*)"
    printed = [(p, n, a, int(pc, 16)) for p, n, pc, a in re.findall(pattern, output_of(program("readelf"), "-n", path))]
    assert printed
    assert [(*probe.strings, probe.pc.value) for probe in probes(Elf.open(path))] == printed
    results = check(path, only=["stapsdt"])
    assert not failures(results, "error")
    assert failures(results) - {"stapsdt.arguments-are-readable"} == (
        {"stapsdt.site-is-not-thumb"} if architecture == "armhf" else set()
    )


@pytest.mark.slow
def test_nbuffers_is_a_warning_that_names_libbpf_and_gdb():
    results = check(shipped("postgresql-15", "amd64"), only=["stapsdt"])
    (found,) = [result for result in results if result.cause == "symbol"]
    assert found.level == "warning"
    assert {"libbpf", "gdb"} <= set(found.consumers)
    assert any("NBuffers(%rip)" in text and "libbpf, bpftrace, gdb" in text for text in (found.message, *found.places))
