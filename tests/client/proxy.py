"""Stands between a client and a real server, and fails as a network or a load balancer does."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Proxy(ThreadingHTTPServer):
    """Each POST meets the next of `faults`: "lose the answer", or a status with headers."""

    def __init__(self, target, faults=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.faults, self.posts, self.bodies = target, list(faults), [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self._forward())

    def do_POST(self):
        self.server.posts.append((time.time(), self.headers["Idempotency-Key"]))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.bodies.append(body)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, tuple):
            self._answer(httpx.Response(fault[0], headers=fault[1], text="<html>A balancer's page</html>"))
        elif (answer := self._forward(body)) and not fault:
            self._answer(answer)

    def _forward(self, body=None):
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        url = self.server.target + self.path
        return httpx.request(self.command, url, headers=headers, content=body, timeout=90, trust_env=False)

    def _answer(self, answer):
        self.send_response(answer.status_code)
        if pause := answer.headers.get("Retry-After"):
            self.send_header("Retry-After", pause)
        self.end_headers()
        self.wfile.write(answer.content)

    def log_message(self, *_):
        pass
