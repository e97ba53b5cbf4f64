"""A webhook's receiver on loopback."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SECRET = "whsec_" + base64.b64encode(b"the secret of a test's webhook..").decode()


class Received(NamedTuple):
    headers: dict
    body: bytes
    status: int

    @property
    def event(self):
        return json.loads(self.body)


class Receiver:
    """It answers with `status`, and holds its answers back while `answering` is clear."""

    def __init__(self, status=204):
        self.status, self.requests, self.answering = status, [], threading.Event()
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["content-length"])), receiver.status
                if len(body) < int(self.headers["content-length"]):
                    return  # the gateway was killed while it was sending
                receiver.requests.append(Received(dict(self.headers), body, status))
                receiver.answering.wait()
                self.send_response(status)
                self.send_header("location", receiver.url)
                self.end_headers()

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *_):
                pass  # the gateway gave up, or was killed

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/secret-path"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def entry(self, site, name="HOOK", **settings):
        """Its entry in a config's `webhooks`."""
        site.environment |= {name: self.url, "HOOK_SECRET": SECRET}
        return {"url_env": name, "secret_env": "HOOK_SECRET", **settings}

    def taken(self):
        """The events that it has answered with a success."""
        return [request.event for request in self.requests if request.status < 300]

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
