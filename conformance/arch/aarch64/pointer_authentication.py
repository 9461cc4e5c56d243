"""Which bits of a user's code address hold its signature under Linux."""

ADDRESS_SIZES = (36, 39, 42, 47, 48, 52)
"""The choices of CONFIG_ARM64_VA_BITS."""

TOP_16_BITS = 0xFFFF << 48


def signature_mask(address_bits: int) -> int:
    """From bit 54 down to the address size. Bit 55 tells user from kernel, and the top byte is a tag."""
    return (1 << 55) - (1 << address_bits)


def address_size_for(highest: int) -> int:
    """The smallest address size that has room for an address.

    The kernel's own may be larger: with 52 bits it maps nothing above 48 unless asked to. The mask is then
    wider than the true one, but only by bits that are zero in every mapped address.
    """
    return next((bits for bits in ADDRESS_SIZES if highest >> bits == 0), ADDRESS_SIZES[-1])
