"""The real worker and service around a parser that starts at once and does what a PDF's note tells it.

`python -m tests.pdf.stand_in` is the service. With a worker's arguments it is the worker.
"""

import ctypes
import hashlib
import json
import logging
import os
import signal
import sys
import time
from functools import partial
from pathlib import Path

from harness.pdf.document import Page, ParsedPdf
from harness.pdf.tiers import without_layout
from harness.pdf.worker import Worker

PROGRAM = (sys.executable, "-m", "tests.pdf.stand_in")


class ScriptedParser:
    def __init__(self):
        self.hoard = []

    def warm(self, demand):
        return without_layout("auto" if demand == "native" else demand, "this is a stand-in")

    def parse(self, data, pdf, demand):
        order, _, argument = data.split(b"\n")[1][1:].decode().partition(" ")
        if order == "hang":
            Path(argument).write_text(str(os.getpid()))
            # Through PyDLL the GIL stays held, as it does in a parser that spins in C.
            ctypes.PyDLL(None).sleep(600)
        elif order == "die":
            os.kill(os.getpid(), signal.SIGSEGV)
        elif order == "raise":
            raise IndexError("no such glyph")
        elif order in ("grow", "swell"):
            self.hoard.append(b"x" * (int(argument) << 20))
            time.sleep(600 if order == "swell" else 0)
        while order == "wait" and not Path(argument).exists():
            time.sleep(0.01)
        report = json.dumps({"pid": os.getpid(), "environment": dict(os.environ)})
        pages = [Page(number=number, markdown=report) for number in range(1, len(pdf) + 1)]
        sha256 = hashlib.sha256(data).hexdigest()
        return ParsedPdf(sha256=sha256, parser="docling-native", pages=pages, page_count=len(pdf))


if __name__ == "__main__" and sys.argv[1:]:
    from harness.pdf.reading import __main__ as worker

    parser = ScriptedParser()
    worker._parser = lambda: parser
    worker.main()
elif __name__ == "__main__":
    from harness.pdf.service.server import serve
    from harness.pdf.settings import ServiceSettings

    logging.basicConfig(level=logging.INFO)
    serve(ServiceSettings.from_environment(), partial(Worker, PROGRAM))
