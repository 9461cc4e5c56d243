"""Machine code: which function holds a place, and where its instructions begin.

A place is an address in a linked file. In an object it is an offset, given with its section.
Nothing is read before it is asked for, and capstone is imported only when something must be decoded.
"""

from conformance.formats.code.boundaries import Boundary, boundary_at, boundary_in
from conformance.formats.code.disassembly import Instruction, Listing, disassemble, instruction_at, listing_of
from conformance.formats.code.functions import Function, code_bytes, function_at, functions_of, is_thumb

__all__ = [
    "Boundary",
    "Function",
    "Instruction",
    "Listing",
    "boundary_at",
    "boundary_in",
    "code_bytes",
    "disassemble",
    "function_at",
    "functions_of",
    "instruction_at",
    "is_thumb",
    "listing_of",
]
