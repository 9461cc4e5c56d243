"""The parts of a proof that every later step works with."""

from conformance.linkmodel.output import Output
from conformance.linkmodel.proof.fitting import Fitter
from conformance.linkmodel.proof.image import Image
from conformance.linkmodel.proof.listed import Listed
from conformance.linkmodel.proof.reader import Reader
from conformance.linkmodel.proof.stubs import Stubs
from conformance.linkmodel.proof.targets import Targets
from conformance.linkmodel.proof.witness import Witness
from conformance.linkmodel.proof.written import WrittenReader
from conformance.linkmodel.resolution import Resolution


class Context:
    def __init__(self, model: Resolution, output: Output) -> None:
        self.model, self.inputs, self.output = model, model.inputs, output
        self.relocator = model.inputs.types.relocator
        self.targets = Targets(model)
        self.fitter = Fitter(model, output, self.targets)
        self.witness = Witness(model, output, self.targets, self.fitter)
        self.listed = Listed(model, output, self.targets)
        self.image = Image(output, self.relocator)
        self.field_reader = Reader(model, self.targets, self.fitter, self.image)
        self.stubs = Stubs(output, self.image, self.relocator, self.field_reader)
        self.reader = self.field_reader if output.elf.linked else WrittenReader(model, self.targets, self.fitter)
