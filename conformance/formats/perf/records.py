"""The records that an unwinder needs, as values. `time` is 0 where the recording has none."""

from dataclasses import dataclass


@dataclass(slots=True)
class Sample:
    time: int
    pid: int
    """-1 if the layout has no TID field."""
    tid: int
    in_kernel: bool
    """Whether the sample interrupted the kernel. The registers and the stack are the user's all the same."""
    mask: int
    abi: int
    registers: tuple[int, ...]
    """One for each bit of `mask`, lowest first; none with ABI 0."""
    stack: bytes
    """The valid part of the copy, which starts at the stack pointer."""


@dataclass(slots=True)
class Mapping:
    time: int
    pid: int
    start: int
    end: int
    offset: int
    """In the file, of `start`."""
    path: str
    executable: bool
    build_id: bytes = b""
    inode: int = 0
    """A record has a build-id or an inode, or in its first version neither."""


@dataclass(slots=True)
class Fork:
    """A new process, or a new thread if `pid` is `parent`."""

    time: int
    pid: int
    tid: int
    parent: int
    synthesized: bool
    """perf made it up for a task that was already running. Its own mappings follow."""


@dataclass(slots=True)
class Exec:
    time: int
    pid: int


@dataclass(slots=True)
class Exit:
    time: int
    pid: int
    tid: int


@dataclass(slots=True)
class Lost:
    """The kernel dropped records, which may have been mappings."""

    time: int
    count: int


Record = Sample | Mapping | Fork | Exec | Exit | Lost
