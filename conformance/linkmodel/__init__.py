"""One model of a link, in stages. docs/reloc.md follows a relocation through them, and has the glossary.

Each folder is a stage, and reads only those before it: `command`, `inputs`, `symbols`, `doubts`, `liveness`, `image`,
`placement` and `verdicts`. The first five need no output. `proof` is the machinery that the last two are made with.
Rules start at `view`.
"""
