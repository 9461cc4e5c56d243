"""What the writer of a cell's script and its readers agree on."""

import shlex

MUST_BE_REFUSED = "The next link must be refused."
MAY_BE_REFUSED = "A linker may refuse the next link."
WITH_SFRAME = "has an SFrame table that starts with"


def here_document(name: str, text: str, reader: str = "cat") -> str:
    end = "EOF"
    while end in text.splitlines():
        end += "_"
    body = text.rstrip("\n")
    return f"{reader} > {shlex.quote(name)} <<'{end}'\n{body}\n{end}"
