"""The Hugging Face hub on loopback, with its Xet service."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    """Serves `files`, by name, as one repository."""

    def __init__(self, files, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.requests = files, []
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.repository, self.commit = "maker/tiny", "a" * 40
        self.in_xet = ()  # the names of the files that Xet holds too
        self.sizes = {}  # what a file is said to have, if not its own
        self.statuses = {}  # of a failure at `token`, `xet` or `download`
        self.halfway = None  # an event; the first long download sets it, and hangs
        places = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "THINKACT_CACHE"), str(folder))
        self.environment = {"HF_ENDPOINT": self.address, "HF_HUB_DISABLE_XET": "0", **places}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def downloads(self):
        return [path for method, path in self.requests if method == "GET" and "/resolve/" in path]


def _digest(name):
    return hashlib.sha256(name.encode()).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append((self.command, path))
        if path == "/token":
            access = {"X-Xet-Cas-Url": f"{hub.address}/xet", "X-Xet-Access-Token": "token"}
            expiry = {"X-Xet-Token-Expiration": int(time.time()) + 3600}
            self._send(hub.statuses.get("token", 200), b"{}", access | expiry)
        elif path.startswith("/xet/") and "xet" in hub.statuses:
            self._send(hub.statuses["xet"])
        elif path.startswith("/xet/"):
            self._xet(*path.split("/")[-3:])
        elif f"/{hub.repository}/" not in path:
            self._send(401, headers={"X-Error-Code": "RepoNotFound"})
        elif "/tree/" in path:
            listing = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in hub.files]
            self._send(200, json.dumps(listing).encode())
        elif self.command == "GET" and "download" in hub.statuses:
            self._send(hub.statuses["download"])
        else:
            self._file(path.rpartition("/")[2])

    do_HEAD = do_POST = do_GET

    def _file(self, name):
        hub, digest = self.server, _digest(name)
        headers = {"ETag": f'"{digest}"', "X-Repo-Commit": hub.commit}
        headers["X-Linked-Size"] = hub.sizes.get(name, len(hub.files[name]))
        if name in hub.in_xet:
            headers |= {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": f"{hub.address}/token"}
        self._send(200, hub.files[name], headers)

    def _xet(self, version, kind, digest):
        """A file is one block of uncompressed chunks, each after a header with its length twice."""
        data = next(data for name, data in self.server.files.items() if _digest(name) == digest)
        chunks = [data[at : at + 2**16] for at in range(0, len(data), 2**16)]
        block = b"".join(2 * (b"\0" + len(chunk).to_bytes(3, "little")) + chunk for chunk in chunks)
        span, url = {"start": 0, "end": len(chunks)}, f"{self.server.address}/xet/v1/blocks/{digest}"
        plan = {
            "offset_into_first_range": 0,
            "terms": [{"hash": digest, "unpacked_length": len(data), "range": span}],
            "fetch_info": {
                digest: [{"range": span, "url": url, "url_range": {"start": 0, "end": len(block) - 1}}]
            },
        }
        if version != "v1":
            self._send(404)
        else:
            self._send(*((206, block) if kind == "blocks" else (200, json.dumps(plan).encode())))

    def _send(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "HEAD":
            return
        if len(body) > 1e8 and self.server.halfway and not self.server.halfway.is_set():
            self.wfile.write(body[: len(body) // 2])
            self.server.halfway.set()
            self.rfile.read()
        else:
            self.wfile.write(body)
