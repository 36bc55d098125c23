"""A loopback Wikipedia that holds its callers to the API's rules."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Wikipedia(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/w/api.php"
        self.pages, self.redirects, self.ambiguous = {}, {}, set()
        self.recorded = {}  # whole replies, by title or search
        self.troubles = []  # (status, Retry-After, body) for the next requests
        self.requests, self.agents, self.violations = [], set(), []
        self.closed_until = 0.0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reply(self, query):
        if recorded := self.recorded.get(query.get("titles", query.get("srsearch"))):
            return recorded
        if "titles" in query:
            return {
                "query": {"pages": dict(self._page(title, query) for title in query["titles"].split("|"))}
            }
        text = query["srsearch"]
        if len(text) > 300:
            return {"error": {"code": "cirrussearch-query-too-long"}}
        if re.search(r'["*?~:!\\]|(^| )-|\b(AND|OR|NOT)\b', text):
            self.violations.append(f"search syntax in {text}")
        hits = [
            {"ns": 0, "title": title, "snippet": f'<span class="searchmatch">{body[:12]}</span>'}
            for title, body in self.pages.items()
            if all(word in f"{title} {body}".lower() for word in text.split())
        ]
        return {"query": {"search": hits[: int(query["srlimit"])]}}

    def _page(self, title, query):
        title = title.partition("#")[0].replace("_", " ")
        title = title[:1].upper() + title[1:]
        if "redirects" in query:
            title = self.redirects.get(title, title)
        if title not in self.pages:
            return "-1", {"ns": 0, "title": title, "missing": ""}
        page = {"ns": 0, "title": title}
        if "extracts" in query["prop"]:
            page["extract"] = self.pages[title] if "explaintext" in query else f"<p>{self.pages[title]}</p>"
        if title in self.ambiguous and "pageprops" in query["prop"]:
            page["pageprops"] = {"disambiguation": ""}
        return str(list(self.pages).index(title) + 1), page


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        site.requests.append(query)
        site.agents.add(self.headers["User-Agent"])
        if time.monotonic() < site.closed_until:
            site.violations.append("asked again before Retry-After")
        if (query.get("action"), query.get("format")) != ("query", "json"):
            site.violations.append(f"not a JSON query: {query}")
        status, pause, body = site.troubles.pop(0) if site.troubles else (200, None, site.reply(query))
        self.send_response(status)
        if pause is not None:
            site.closed_until = time.monotonic() + pause
            self.send_header("Retry-After", str(pause))
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *args):
        pass
