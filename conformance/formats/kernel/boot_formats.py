"""From each boot format to the kernel in it."""

import struct
from collections.abc import Callable

from conformance.base import constants as c
from conformance.base.constants import ByteOrder
from conformance.formats.contents import Contents
from conformance.formats.cursor import Cursor, Malformed, align_up
from conformance.formats.kernel.payload import MAX_KERNEL, embedded_payloads, expand, is_compressed
from conformance.formats.kernel.wrapper import Memory, as_executable
from conformance.formats.kernel_image import BANNER, image_format

_UNKNOWN_BSS = 64 << 20
_S390_START = 1 << 20
_R_390_RELATIVE, _R_390_64 = 12, 22


def kernel_elf(contents: Contents) -> Contents | None:
    """The kernel in a boot image. None for what only borrows the format, as boot loaders and memory testers do."""
    if contents.size >= MAX_KERNEL:
        return None
    data = contents.whole()
    is_zboot = image_format(data) == "zboot"
    if is_zboot:
        offset, size = _fields(data, 8, "II")
        data = expand(contents.read(offset, size, "the kernel's payload"), offset)
        if data.startswith(c.ELF_MAGIC):
            return Contents(data)
    kind = image_format(data)
    if kind == "bzImage" and (vmlinux := _bzimage(Contents(data))):
        return vmlinux
    memory = _UNPACKERS[kind](data) if kind in _UNPACKERS else None
    memory = memory or _unknown(data, is_zboot)
    if memory and memory.address + len(memory.data) + memory.zeroed >= 1 << 8 * memory.word_size:
        raise Malformed("the kernel does not fit its address space", 0)
    return Contents(as_executable(memory)) if memory else None


def _unknown(data: bytes, is_linux: bool) -> Memory | None:
    """A kernel whose layout or machine is not known is still one, for the rules to say that it was not read."""
    kernel = data if is_linux or BANNER in data else _embedded_kernel(data)
    if kernel is None:
        return None
    return Memory(c.EM_NONE, 8, "little", 0, kernel)


def _efi_stub(data: bytes) -> Memory | None:
    """Only LoongArch's image has no mark but the PE header. It gives its size where AArch64's does."""
    (header,) = _fields(data, 0x3C, "I")
    return _image(data, c.EM_LOONGARCH) if data.startswith(b"PE\0\0\x64\x62", header) else None


def _fields(data: bytes, offset: int, layout: str, order: ByteOrder = "little") -> tuple[int, ...]:
    cursor = Cursor(data, order, what="the kernel's header")
    cursor.seek(offset)
    return cursor.unpack(layout)


def _bzimage(contents: Contents) -> Contents | None:
    head = contents.head(1024)
    (setup_sectors,), (protocol,) = _fields(head, 0x1F1, "B"), _fields(head, 0x206, "H")
    offset, size = _fields(head, 0x248, "II")
    if protocol < 0x208 or not size:
        return None
    offset += 512 * ((setup_sectors or 4) + 1)
    payload = contents.read(offset, size, "the kernel's payload")
    vmlinux = expand(payload, offset) if is_compressed(payload) else payload
    return Contents(vmlinux) if vmlinux.startswith(c.ELF_MAGIC) else None


def _image(data: bytes, machine: int) -> Memory | None:
    """AArch64 and RISC-V share a header. Both link the image at a multiple of 2 MiB plus `text_offset`."""
    if BANNER not in data:
        return None
    text_offset, image_size, flags = _fields(data, 8, "QQQ")
    if machine == c.EM_LOONGARCH:
        # There those two are the entry point and the load address.
        text_offset = flags = 0
    order: ByteOrder = "big" if flags & 1 else "little"
    word_size = 4 if machine == c.EM_RISCV and text_offset == 4 << 20 else 8
    lowest = _first_symbol(data, order, word_size)
    address = lowest - lowest % (2 << 20) + text_offset % (2 << 20) if lowest else 0
    zeroed = image_size - len(data) if len(data) <= image_size < MAX_KERNEL else _UNKNOWN_BSS
    # A Secure Boot signature is appended where the BSS begins, and would be taken for its contents.
    signature = _signature_size(data)
    return Memory(machine, word_size, order, address, data[: len(data) - signature], zeroed + signature)


def _signature_size(data: bytes) -> int:
    """The size of the certificate table with which a PE32+ file ends."""
    (header,) = _fields(data, 0x3C, "I")
    offset, size = _fields(data, header + 168, "II") if data.startswith(b"PE\0\0", header) else (0, 0)
    return size if offset and offset + size == len(data) else 0


def _zimage(data: bytes) -> Memory | None:
    start, end = _fields(data, 0x28, "II")
    if end - start > len(data):
        raise Malformed(f"the zImage should have {end - start} bytes, but has {len(data)}", 0x2C)
    if (kernel := _embedded_kernel(data)) is None:
        return None
    zeroed, text_offset = _UNKNOWN_BSS, 0x8000
    marker, table = _fields(data, 0x34, "II")
    if marker == 0x45454545 and data.startswith(b"KLSZ", table + 4):
        words, _, _, zeroed, stated_offset = _fields(data, table, "5I")
        text_offset = stated_offset if words > 4 else text_offset
    order: ByteOrder = "big" if data.startswith(b"\x04\x03\x02\x01", 0x30) else "little"
    page_offset = (_first_symbol(kernel, order, 4) or 0xC0000000) & 0xFF000000
    # The BSS is aligned, so it begins a little after the data.
    return Memory(c.EM_ARM, 4, order, page_offset + text_offset, kernel, zeroed + 4096)


def _s390(data: bytes) -> Memory | None:
    if not data.startswith(b"S390EP", 0x10008):
        return None
    kernel = _embedded_kernel(data) or data[_S390_START:]
    if BANNER not in kernel:
        raise Malformed("the s390 image holds no kernel that can be expanded", 0)
    # The decompressor is told the image's size, that of the BSS, and in some versions where the relocations are.
    padded = align_up(len(kernel), 4096)
    position = data.find(struct.pack(">Q", padded))
    bss, symbols, first, end = _fields(data, position + 8, "Q32xQQQ", "big") if position >= 0 else (0, 0, 0, 0)
    zeroed = padded - len(kernel) + bss if 0 < bss < MAX_KERNEL and not bss % 4096 else _UNKNOWN_BSS
    if _S390_START < symbols < first < end <= _S390_START + len(kernel) and not (end - first) % 24:
        kernel = _relocated_s390(kernel, symbols - _S390_START, kernel[first - _S390_START : end - _S390_START])
    lowest = _first_symbol(kernel, "big", 8) or _S390_START
    return Memory(c.EM_S390, 8, "big", lowest - lowest % _S390_START, kernel, zeroed)


def _relocated_s390(kernel: bytes, symbols: int, relocations: bytes) -> bytes:
    """As the decompressor leaves it. Until then the kernel's pointers are zero."""
    memory = bytearray(kernel)
    for address, symbol, kind, addend in struct.iter_unpack(">QIIQ", relocations):
        if kind in (_R_390_RELATIVE, _R_390_64) and 0 <= (at := address - _S390_START) <= len(memory) - 8:
            value = symbols + 24 * symbol + 8
            struct.pack_into(">Q", memory, at, (int.from_bytes(kernel[value : value + 8]) + addend) % (1 << 64))
    return bytes(memory)


def _embedded_kernel(data: bytes) -> bytes | None:
    return next((payload for payload in embedded_payloads(data) if BANNER in payload), None)


def _first_symbol(data: bytes, order: ByteOrder, word_size: int) -> int:
    """The link-time address of the lowest symbol, which lies near the start of the image; 0 if unknown."""
    from conformance.formats.kernel.kallsyms import find_kallsyms

    table = find_kallsyms(data, order, word_size)
    return table.lowest_address(data, order, word_size) if table else 0


_UNPACKERS: dict[str | None, Callable[[bytes], Memory | None]] = {
    "arm64": lambda data: _image(data, c.EM_AARCH64),
    "riscv": lambda data: _image(data, c.EM_RISCV),
    "efi-stub": _efi_stub,
    "zImage": _zimage,
    "s390": _s390,
}
