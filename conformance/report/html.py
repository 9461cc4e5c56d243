"""The template environment. Everything from a results file passes through its escaping."""

import functools
import re
import shlex
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from conformance.model.products import public_version, title_of
from conformance.report.escape import printable, without_folders
from conformance.report.matrix import case_page, slug
from conformance.report.paragraphs import label_of
from conformance.report.tally import counted

STATIC = Path(__file__).parent / "static"
IN_A_SITE = "ELFCONFORM_IN_A_SITE"
"""Set for a notebook that becomes a page. In JupyterLab there is no site for a link to lead to."""


def inline_code(text: str) -> Markup:
    """Escaped text in which `backticks` mark code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text, lines=True)))))


def _paragraphs(text: str) -> Markup:
    blocks = []
    for block in filter(None, text.split("\n\n")):
        if block.startswith("- "):
            items = Markup().join(Markup("<li>{}</li>").format(inline_code(item)) for item in block[2:].split("\n- "))
            blocks.append(Markup("<ul>{}</ul>").format(items))
        else:
            blocks.append(Markup("<pre>{}</pre>" if block.startswith("  ") else "<p>{}</p>").format(inline_code(block)))
    return Markup("\n").join(blocks)


def _visible(value: Any) -> Any:
    return printable(value, lines=True) if isinstance(value, str) and not isinstance(value, Markup) else value


@functools.cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("conformance.report"),
        autoescape=True,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "area": lambda rule_id: rule_id.partition(".")[0],
        "case_page": case_page,
        "counted": counted,
        "product": title_of,
        "code": inline_code,
        "label": label_of,
        "number": "{:,}".format,
        "paragraphs": _paragraphs,
        "shell": lambda words: shlex.join(map(str, words)),
        "slug": slug,
        "public_version": public_version,
        "without_folders": without_folders,
    }
    # A `javascript:` address in a case or results file must not become a link.
    templates.tests["web_address"] = lambda text: str(text).startswith(("https://", "http://"))
    return templates


def render(template: str, **values: Any) -> str:
    return environment().get_template(template).render(**values)
