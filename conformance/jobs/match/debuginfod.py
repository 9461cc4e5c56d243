"""Asks debuginfod servers for debug info, and checks the reply."""

import base64
import http.client
import os
import re
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from conformance.base.errors import UserError
from conformance.formats.contents import Contents, OpenFile
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.text import read_text
from conformance.jobs.match.search import judged
from conformance.rules.buildid.identity import Identity
from conformance.rules.buildid.sides import Place, Search
from conformance.version import __version__

URLS_VARIABLE = "DEBUGINFOD_URLS"
_HEADERS_VARIABLE = "DEBUGINFOD_HEADERS_FILE"
MAX_REPLY = 8 << 30
_SILENCE_SECONDS = 90
_TOTAL_SECONDS = 1800


def servers_from(urls: Sequence[str]) -> list[str]:
    """Those given, or else those in the environment."""
    # Words such as `ima:enforcing` in the variable are policy, not servers.
    listed = [word for word in os.environ.get(URLS_VARIABLE, "").split() if not word.startswith("ima:")]
    servers = [url if "://" in url else f"http://{url}" for url in urls or listed]
    if not servers:
        raise UserError(f"--debuginfod: {URLS_VARIABLE} names no server; set it, or give --debuginfod-url")
    for url in servers:
        if not url.startswith(("http://", "https://", "file://")):
            raise UserError(
                f"{_without_credentials(url)[0]}: a debuginfod server's URL starts with http://, https:// or file://"
            )
    return servers


def ask(search: Search, servers: Sequence[str]) -> None:
    """Adds a place for each server asked, up to the first that has the file."""
    wanted = search.program.id
    headers = _headers_from_file()
    for given in servers:
        server, login = _without_credentials(given)
        place = Place("debuginfod", f"{server.rstrip('/')}/buildid/{wanted}/debuginfo")
        search.places.append(place)
        try:
            judged(place, Identity.of(place.path, Elf(_download(place.path, headers | login))), wanted, None)
        except Malformed as error:
            place.verdict = f"rejected: is not a readable ELF file: {error.problem}"
        except (OSError, http.client.HTTPException, ValueError) as error:
            reason = error.reason if type(error) is urllib.error.URLError else error
            if getattr(error, "code", None) != 404 and not isinstance(reason, FileNotFoundError):
                place.verdict, place.failed = f"gave no answer: {reason}", True
        if place.accepted:
            return


def _without_credentials(url: str) -> tuple[str, dict[str, str]]:
    """The URL that may be shown, and the header that stands for its `user:password@`."""
    scheme, _, rest = url.partition("://")
    # Up to the last @, because a password may hold an unescaped slash.
    login, at, place = rest.rpartition("@")
    if not at or scheme == "file" or ("/" in login and re.fullmatch(r"[^:]*(:\d+)?", login.partition("/")[0])):
        return url, {}
    token = base64.b64encode(urllib.parse.unquote_to_bytes(login if ":" in login else f"{login}:"))
    return f"{scheme}://{place}", {"Authorization": f"Basic {token.decode()}"}


def _headers_from_file() -> dict[str, str]:
    """As libdebuginfod, which passes over a line that is no header."""
    if not (path := os.environ.get(_HEADERS_VARIABLE)):
        return {}
    return dict(re.findall(r"(?m)^([!-9;-~]+):[ \t]*([ -~]*?)[ \t]*$", read_text(Path(path))))


def _download(url: str, secrets: dict[str, str]) -> Contents:
    """Into a file without a name, which goes when the contents do."""
    request = urllib.request.Request(url, headers={"User-Agent": f"elfconform/{__version__}"})
    for name, value in secrets.items():
        # So that a redirect does not take them to another host.
        request.add_unredirected_header(name, value)
    deadline = time.monotonic() + _TOTAL_SECONDS
    with urllib.request.urlopen(request, timeout=_SILENCE_SECONDS) as reply, tempfile.TemporaryFile() as saved:
        while piece := reply.read1(1 << 20):
            saved.write(piece)
            if saved.tell() > MAX_REPLY or time.monotonic() > deadline:
                raise OSError(f"the reply exceeds {MAX_REPLY >> 30} GiB or {_TOTAL_SECONDS} seconds")
        if saved.tell() < int(reply.headers.get("Content-Length", 0)):
            raise OSError("the connection closed before the reply was complete")
        saved.flush()
        return Contents(OpenFile(os.dup(saved.fileno())))
