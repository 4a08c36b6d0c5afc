"""A hub on loopback that holds one gated data set, as far as the real client needs one."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import duckdb

from tests.scenes import ROOT

DATA_SET = "jhu-clsp/AutoMat"
TOKEN, UNAPPROVED, NARROW = "hf_dummy_granted", "hf_dummy_unapproved", "hf_dummy_narrow"
_PAGE_SIZE = 3


def published_pack(claim_id, claim="The squares from 1 to 10 sum to 385."):
    files = {
        "agent_view/claim.txt": claim.encode(),
        "agent_view/assets/weights [1].bin": claim_id.encode() * 500,
        "meta/provenance.json": json.dumps({"claim_id": claim_id}).encode(),
        "reference/reproduction.txt": b"Add them up.",
    }
    return {f"claims/{claim_id}/{name}": content for name, content in files.items()}


def parquet(query, path):
    with duckdb.connect() as database:
        database.sql(query).write_parquet(str(path))
    return path.read_bytes()


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits = {}
        self.main = None
        self.served = []
        # The status of every answer, while the hub is down.
        self.outage = None
        # By a file's path: the status to answer with, or other bytes to send.
        self.faults = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, files):
        self.main = hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
        self.commits[self.main] = dict(files)
        return self.main

    def close(self):
        self.shutdown()
        self.server_close()

    def variables(self, home, token=TOKEN):
        """A whole environment, so that no login or proxy of the developer's takes part."""
        return {
            **{name: os.environ[name] for name in ("PATH", "TMPDIR")},
            "PYTHONPATH": str(ROOT),
            "HOME": str(home),
            "HF_HOME": str(home),
            "HF_ENDPOINT": self.url,
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_UPDATE_CHECK": "1",
            **({"HF_TOKEN": token} if token else {}),
        }


def _entry(path, content):
    entry = {"type": "file", "path": path, "size": len(content)}
    if path.endswith((".bin", ".parquet")):
        large = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
        return entry | {"oid": "1" * 40, "lfs": large}
    return entry | {"oid": hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        path, self.query = unquote(url.path), {k: v[0] for k, v in parse_qs(url.query).items()}
        _, found, rest = path.partition(f"/datasets/{DATA_SET}")
        action, revision, name = [*rest.strip("/").split("/", 2), "", ""][:3]
        self.commit = self.server.main if revision in ("", "main") else revision
        if self.server.outage:
            self._send(self.server.outage, b"<html>Down</html>")
        elif not found:
            self._send(404, code="RepoNotFound")
        elif self.commit not in self.server.commits:
            self._send(404, code="RevisionNotFound")
        elif action == "resolve":
            self._file(name)
        elif action == "tree":
            self._tree(name)
        else:
            self._send(200, json.dumps({"id": DATA_SET, "sha": self.commit, "gated": "manual"}).encode())

    do_HEAD = do_GET

    def _tree(self, folder):
        files = self.server.commits[self.commit]
        folders = {str(parent) for path in files for parent in Path(path).parents} - {"."}
        entries = [{"type": "directory", "path": path, "oid": "0" * 40} for path in sorted(folders)]
        entries += [_entry(path, content) for path, content in files.items()]
        depth = None if self.query.get("recursive", "").lower() == "true" else 1
        entries = [e for e in entries if Path(folder) in Path(e["path"]).parents[:depth]]
        start = int(self.query.get("cursor", 0))
        more = (
            f"{self.server.url}{urlsplit(self.path).path}?recursive={not depth}&cursor={start + _PAGE_SIZE}"
        )
        link = {"Link": f'<{more}>; rel="next"'} if entries[start + _PAGE_SIZE :] else {}
        self._send(200, json.dumps(entries[start : start + _PAGE_SIZE]).encode(), **link)

    def _file(self, path):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        content = self.server.commits[self.commit].get(path)
        if token != TOKEN:
            status = 403 if token in (UNAPPROVED, NARROW) else 401
            return self._send(status, code=None if token == NARROW else "GatedRepo")
        if content is None:
            return self._send(404, code="EntryNotFound")
        entry = _entry(path, content)
        if self.command == "GET":
            content = self.server.faults.get(path, content)
            if isinstance(content, int):
                return self._send(content)
            self.server.served.append(path)
        etag = entry.get("lfs", entry)["oid"]
        return self._send(200, content, **{"ETag": f'"{etag}"', "X-Repo-Commit": self.commit})

    def _send(self, status, body=b"", code=None, **headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body), "X-Error-Code": code}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
