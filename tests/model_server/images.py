"""Tell an image's format and size from its first bytes."""

import base64
import struct
from dataclasses import dataclass


@dataclass(frozen=True)
class Image:
    media_type: str
    longest_side: int


def decode(data: str) -> bytes | None:
    """The bytes of strict, standard base64, or None."""
    try:
        return base64.b64decode(data, validate=True)
    except ValueError:
        return None


def identify(raw: bytes) -> Image | None:
    """None for anything but a PNG, GIF, JPEG or WebP whose header is whole."""
    try:
        if raw.startswith(b"\x89PNG\r\n\x1a\n"):
            return Image("image/png", max(struct.unpack_from(">II", raw, 16)))
        if raw.startswith((b"GIF87a", b"GIF89a")):
            return Image("image/gif", max(struct.unpack_from("<HH", raw, 6)))
        if raw.startswith(b"\xff\xd8"):
            return Image("image/jpeg", max(_jpeg_size(raw)))
        if raw.startswith(b"RIFF") and raw[8:12] == b"WEBP":
            return Image("image/webp", max(_webp_size(raw)))
    except struct.error:
        pass
    return None


def _jpeg_size(raw: bytes) -> tuple[int, ...]:
    offset = 2
    while True:
        marker, length = struct.unpack_from(">xBH", raw, offset)
        # C0 to CF start a frame, but for three that hold tables.
        if 0xC0 <= marker <= 0xCF and marker not in (0xC4, 0xC8, 0xCC):
            return struct.unpack_from(">HH", raw, offset + 5)
        offset += 2 + length


def _webp_size(raw: bytes) -> list[int]:
    if raw[12:16] == b"VP8X":
        return [int.from_bytes(side, "little") + 1 for side in struct.unpack_from("3s3s", raw, 24)]
    if raw[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", raw, 21)
        return [(bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1]
    return [side & 0x3FFF for side in struct.unpack_from("<HH", raw, 26)]
