"""One model of a link, for the rules of every area. docs/architecture.md describes it.

`files` finds what the linker read, `tables` holds that as arrays, and `inputs` ties its sections together.
`placement` finds each section in the output, `resolution` says which had to go, and `fates` which had to stay.
Start at `model.model_of`.
"""
