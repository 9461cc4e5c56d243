"""The stages and tools that every step of the proof works with."""

from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.image.image import Image
from conformance.linkmodel.image.listed import Listed
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.liveness.fates import Fates, any_choice
from conformance.linkmodel.liveness.liveness import Drop, Liveness
from conformance.linkmodel.placement.draft import Draft
from conformance.linkmodel.placement.fitting import Fitter
from conformance.linkmodel.proof.reader import Reader
from conformance.linkmodel.proof.stubs import Stubs
from conformance.linkmodel.proof.written import WrittenReader


class Context:
    def __init__(self, liveness: Liveness, fixed: FixedBytes, image: Image, listed: Listed) -> None:
        self.liveness, self.fixed, self.image, self.listed = liveness, fixed, image, listed
        request, inputs, output = self.request, self.inputs, self.output = (
            liveness.request,
            liveness.inputs,
            image.output,
        )
        self.symbols, self.copies, self.doubts = liveness.symbols, liveness.symbols.copies, liveness.doubts
        self.relocator = inputs.howtos.relocator
        self.fates = Fates(liveness, any_choice(liveness))
        """What must stay whatever the linker chose."""
        shrunk_by_doubts = self.doubts.about(Aspect.SURVIVAL | Aspect.DEFINITION)
        self.owed = Fates(liveness, any_choice(liveness, despite_doubts=True)) if shrunk_by_doubts else self.fates
        """The same, if no doubt were to come true. This is what the totals count."""
        self.removed = (liveness.dropped != 0) | (self.fates.dropped == Drop.SCRIPT)
        """The sections that no sound linker keeps."""
        self.doubted_names = self.doubts.names(Aspect.DEFINITION)
        self.doubted_sources = self.doubts.sections(Aspect.CONTENTS | Aspect.REFERENCES)
        self.fitter = Fitter(request, inputs, fixed, output)
        self.placement = Draft(liveness, output, self.fitter)
        self.field_reader = Reader(request, inputs, fixed, self.fitter, image)
        self.stubs = Stubs(inputs, image, self.field_reader)
        self.reader = self.field_reader if output.elf.linked else WrittenReader(inputs, self.fitter, output)
