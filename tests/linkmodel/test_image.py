"""The output as a loader leaves it, against readelf."""

import re

import pytest

from conformance.arch.relocations import Dynamic
from conformance.linkmodel.arrays import ints
from tests.support import binutil, output_of
from tests.support.links import variable


@pytest.mark.parametrize("packing", ["none", "relr", "android", "android+relr"])
def test_every_packing_loads_alike(scene, packing):
    scene.objects(a=variable("own", "7", "local") + ".balign 8\n.globl table\ntable: .quad own + 2, elsewhere + 3, 5")
    model = scene.link(f"-shared a.o --pack-dyn-relocs={packing}", "lld-22").model
    listed = re.findall(r"(?m)^ +\d+: (\w+) .* (\w+)$", output_of(binutil("readelf"), "-sW", "out"))
    address = {name: int(value, 16) for value, name in listed}
    words = model.image.load(address["table"] + ints([0, 8, 16]))
    assert words.kind.tolist() == [Dynamic.RELATIVE, Dynamic.ADDRESS, Dynamic.NONE]
    assert words.value.tolist() == [address["own"] + 2, 3, 5]
    assert model.inputs.names.texts[model.image.symbols.name[words.symbol[1]]] == "elsewhere"
