"""A PDF service in a process of its own, on loopback."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.scenes import ROOT, eventually

REAL = (sys.executable, str(ROOT / "scripts" / "pdf_parse_service.py"))


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@dataclass
class Service:
    process: subprocess.Popen
    url: str
    log: Path
    http: httpx2.Client

    def post(self, data, **options):
        return self.http.post("/parse", content=data, **options)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@contextmanager
def serving(program, folder, **variables):
    variables = {"host": "127.0.0.1", "port": 0, "cache_dir": folder / "cache", **variables}
    environment = {name: value for name, value in os.environ.items() if "PDF_PARSE" not in name}
    environment |= {f"PDF_PARSE_SERVICE_{name.upper()}": str(value) for name, value in variables.items()}
    log = folder / "service.log"
    with log.open("w") as output:
        process = subprocess.Popen(program, cwd=ROOT, env=environment, stdout=output, stderr=output)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"Serving \S+ at (\S+)\n", log.read_text())

    try:
        url = eventually(address)[1]
        with httpx2.Client(base_url=url, timeout=120, trust_env=False) as http:
            yield Service(process, url, log, http)
    finally:
        process.terminate()
        try:
            process.wait(timeout=30)
        finally:
            process.kill()
