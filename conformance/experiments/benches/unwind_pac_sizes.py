"""Whether clearing the top 16 bits strips a signature, at each address size that Linux offers on AArch64."""

from collections.abc import Iterator

from conformance.arch.aarch64.pointer_authentication import ADDRESS_SIZES, TOP_16_BITS, address_size_for, signature_mask
from conformance.experiments.bench import Bench, benchmark
from conformance.live.unwind.signing import MAX_ADDRESS_BITS, signed_addresses
from conformance.model.records import Measurement

_SIGNATURES = 256


@benchmark("unwind-pac-sizes")
def stripping_by_address_size(bench: Bench) -> Iterator[Measurement]:
    """The share of signed AArch64 addresses that the top 16 bits, and the inferred mask, restore."""
    for bits in ADDRESS_SIZES:
        mask = signature_mask(bits)
        # Libraries are mapped near the top. With 52 bits, only in a process that asks for it.
        address = (1 << bits) - 0x12345678
        if bits <= MAX_ADDRESS_BITS:
            note, signed = "signed by an emulated CPU", signed_addresses(address, bits, range(0, 16 * _SIGNATURES, 16))
        else:
            note, signed = "every possible signature", [address | n << bits for n in range(1 << mask.bit_count())]
        for name, cleared in (("top 16 bits", TOP_16_BITS), ("inferred", signature_mask(address_size_for(address)))):
            restored = sum(value & ~cleared == address for value in signed) / len(signed)
            labels = {"address_bits": bits, "true_mask": f"{mask:#018x}", "cleared": name}
            yield Measurement("unwind.addresses-restored", 100 * restored, "%", labels, note=note)
