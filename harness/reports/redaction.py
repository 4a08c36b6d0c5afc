"""Finds what must not leave the machine with a run: keys, and the text of licensed potentials."""

import re
from collections.abc import Iterable, Iterator
from mmap import mmap

MARK = b"[key]"
Content = bytes | mmap

# Each starts with plain letters, which makes a search fast. None takes in a quote or a lone backslash,
# so JSON stays JSON. Where one has a group, only that goes.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        rb"sk-(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Z]|[0-9a-f]{32}|ant-|proj-)[\w-]{20,}",
        rb"AIza[\w-]{35}(?![\w+/-])",
        rb"hf_[A-Za-z0-9]{30,}",
        rb"gh[pousr]_[A-Za-z0-9]{30,}",
        rb"github_pat_\w{30,}",
        rb"glpat-[\w-]{20,}",
        rb"xox[abprs]-[\w-]{20,}",
        rb"AKIA[A-Z0-9]{16}(?![\w+/])",
        rb"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    )
]
# As in a shell, Python, YAML or JSON, also inside the journal's JSON or a page.
_QUOTE = rb"(?:\\*[\"']|&#3[49];)?"
_IN_CONTEXT = [
    re.compile(pattern)
    for pattern in (
        rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[\w+/=\s|]|\\{1,4}[nrt]){40,20000})",
        rb"://[\w.%+-]{1,100}:([\w.%+!*~=-]{4,200})@\w",
        rb"Bearer ((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)",
        *(
            rb"%s%s ?[=:] ?%s((?=[\w+/-]{0,200}\d)[\w+/-]{16,}=*)(?![\w.(\[+/-])" % (name, _QUOTE, _QUOTE)
            for name in (b"API_KEY", b"api_key", b"_TOKEN", b"SECRET", b"ACCESS_KEY", b"PASSWORD")
        ),
    )
]
# The header of a VASP potential, also with a tool's line numbers. A script that names it does not match.
_POTCAR = re.compile(rb"parameters from PSCTR are:(?:[\s\d|]|\\[nrt]){1,120}VRHFIN")


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._known = [re.compile(re.escape(secret.encode())) for secret in secrets]

    def spans(self, content: Content) -> list[tuple[int, int]]:
        """Where the secrets are, in order and apart."""
        found = [m.span(m.lastindex or 0) for p in (*self._known, *_IN_CONTEXT) for m in p.finditer(content)]
        found += [
            m.span() for p in _TOKENS for m in p.finditer(content) if _starts_a_word(content, m.start())
        ]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if merged and start <= merged[-1][1]:
                start, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((start, end))
        return merged

    def __call__(self, text: str) -> str:
        content = text.encode(errors="replace")
        return b"".join(pieces(content, self.spans(content))).decode()


def pieces(content: Content, spans: list[tuple[int, int]], size: int = 1 << 20) -> Iterator[bytes]:
    """The content with a mark in place of each span, a little at a time."""
    position = 0
    for start, end in (*spans, (len(content), None)):
        yield from (content[at : min(at + size, start)] for at in range(position, start, size))
        if end is not None:
            position = end
            yield MARK


def holds_a_potcar(content: Content) -> bool:
    return _POTCAR.search(content) is not None


def _starts_a_word(content: Content, position: int) -> bool:
    before = content[max(0, position - 2) : position]
    return not before[-1:].isalnum() or before in (rb"\n", rb"\r", rb"\t")
