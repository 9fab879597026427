"""An OpenAI-compatible endpoint on loopback, which answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        key = self.headers["Authorization"].removeprefix("Bearer ")
        reply = self.server.answer(request)
        status = reply if isinstance(reply, int) else 200
        body = {"error": {"message": f"Not now, {key}"}} if status != 200 else reply
        whole = json.dumps(completion("Half of this") if isinstance(reply, str) else body).encode()
        sent = whole[: len(whole) // 2] if isinstance(reply, str) else whole
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(whole if reply == "dropped" else sent)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(sent)

    def log_message(self, *_):
        pass


@contextmanager
def model_stand_in(answer):
    """`answer(request)` gives a body, an error's status, or "dropped" or "half" for half of a reply.

    With "dropped" the connection ends early, and with "half" the reply claims to be whole.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
