"""Signatures that can be checked with no memory, so a conversation survives a restart of the server."""

import base64
import hashlib
import secrets

# In base64 this is "++//", so a client that mishandles the two alphabets fails every time, not by luck.
_MAGIC = b"\xfb\xef\xff"
_DIGEST_BYTES = 12
_TIE = "_T"


def _digest(payload: bytes) -> bytes:
    return hashlib.blake2s(payload, digest_size=_DIGEST_BYTES, person=b"loopback").digest()


def fingerprint(text: str) -> str:
    return _digest(text.encode(errors="replace")).hex()[:12]


def sign(note: str) -> str:
    """An opaque token that carries a note to ourselves."""
    payload = note.encode()
    return base64.b64encode(_MAGIC + _digest(payload) + payload).decode()


def verify(signature: str) -> str | None:
    """The note in a signature of ours, in either base64 alphabet; None if it was altered."""
    try:
        raw = decode_base64(signature)
    except ValueError:
        return None
    payload = raw[len(_MAGIC) + _DIGEST_BYTES :]
    return payload.decode() if raw == _MAGIC + _digest(payload) + payload else None


def decode_base64(text: str) -> bytes:
    """Decode as protobuf's JSON does: either alphabet, padded or not."""
    return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)


def new_id(prefix: str, tied_to: str | None = None) -> str:
    """A fresh id. One that is tied to a signed block gives it away if that block is dropped."""
    return prefix + secrets.token_hex(8) + (_TIE + fingerprint(tied_to) if tied_to else "")


def tie_is_broken(identifier: str, block: str | None) -> bool:
    """Whether the id was issued together with a block other than this one."""
    if identifier[-14:-12] != _TIE:
        return False
    return not block or identifier[-12:] != fingerprint(block)
