import pytest
from hypothesis import HealthCheck, settings

from tests.support import binutil, output_of, pinned, program

pytest_plugins = ["tests.support.buildid_fixtures", "tests.support.links", "tests.support.unwind_fixtures"]

settings.register_profile("suite", deadline=None, derandomize=True, database=None, suppress_health_check=HealthCheck)
settings.load_profile("suite")


class Workshop:
    """Builds files with the pinned tools in a test's own folder."""

    def __init__(self, folder):
        self.folder = folder

    def assemble(self, source, *flags, name="main", assembler="gnu-as-2.46.1"):
        (self.folder / f"{name}.s").write_text(source + "\n", errors="surrogateescape")
        output_of(pinned(assembler), *flags, f"{name}.s", "-o", f"{name}.o", cwd=self.folder)
        return self.folder / f"{name}.o"

    def link(self, *arguments, name="out", linker="gnu-ld-2.46.1"):
        output_of(pinned(linker), *arguments, "-o", name, cwd=self.folder)
        return self.folder / name

    def binutil(self, name, *arguments):
        return output_of(binutil(name), *arguments, cwd=self.folder)


@pytest.fixture
def workshop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture
def pool(workshop):
    """A folder with a sound program, `good`, and one that is cut short, `bad`."""
    good = workshop.link(workshop.assemble(".globl _start\n_start: ret"), "--build-id", name="good")
    (workshop.folder / "bad").write_bytes(good.read_bytes()[:4200])
    return workshop.folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = program("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield chromium
        chromium.close()
