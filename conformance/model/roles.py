"""What a step of a build does."""

from enum import StrEnum

from conformance.model.vocabulary import Blame, Phase


class Role(StrEnum):
    """Spelt as the first word of a case's step."""

    AS = "as"
    LD = "ld"
    CC_LD = "cc-ld"
    CC = "cc"
    CXX = "c++"
    STRIP = "strip"
    OBJCOPY = "objcopy"
    LLVM_STRIP = "llvm-strip"
    LLVM_OBJCOPY = "llvm-objcopy"
    EU_STRIP = "eu-strip"
    DWZ = "dwz"
    DEBUGEDIT = "debugedit"
    PATCHELF = "patchelf"
    LIEF = "lief"
    AR = "ar"
    CP = "cp"
    PATCH = "patch"
    RUN = "run"

    @property
    def links(self) -> bool:
        return self in (Role.LD, Role.CC_LD)

    @property
    def compiles(self) -> bool:
        return self in (Role.CC, Role.CXX)

    @property
    def translates(self) -> bool:
        return self is Role.AS or self.compiles

    @property
    def edits(self) -> bool:
        """Whether it is a post-processor that can be under test."""
        return self.blame is Blame.POST_PROCESSOR and self not in (Role.AR, Role.CP)

    @property
    def is_pinned(self) -> bool:
        """Whether its program comes with the suite."""
        return self in (Role.AS, Role.LD, Role.STRIP, Role.OBJCOPY, Role.AR, Role.LIEF, Role.CP, Role.PATCH, Role.RUN)

    @property
    def blame(self) -> Blame:
        """Who answers for the step."""
        if self.links:
            return Blame.LINKER
        if self.compiles or self is Role.PATCH:
            return Blame.PRODUCER
        return {Role.AS: Blame.ASSEMBLER, Role.RUN: Blame.UNKNOWN}.get(self, Blame.POST_PROCESSOR)

    @property
    def phase(self) -> Phase:
        if self.links:
            return Phase.LINK
        if self.translates:
            return Phase.TRANSLATE
        return Phase.RUN if self is Role.RUN else Phase.POST_PROCESS
