"""One of the parts into which a job is split."""

import os
import zlib
from dataclasses import dataclass

from conformance.base.errors import UserError
from conformance.model.records import Run


@dataclass(frozen=True)
class Shard:
    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        number, _, count = (text or "1/1").partition("/")
        if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
            raise UserError(f"--shard {text}: expected I/N, with I from 1 to N")
        return cls(int(number), int(count))

    @classmethod
    def of(cls, run: Run) -> "Shard":
        return cls.parse(str(run.settings.get("shard", "")))

    def takes(self, name: str) -> bool:
        """By the name alone, so that machines which list files in different orders still agree."""
        return self.count == 1 or zlib.crc32(os.fsencode(name)) % self.count == self.number - 1

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"
