"""A caller that writes HTTP by hand, for requests that a client library would not send."""

import http.client
import socket
from urllib.parse import urlsplit

from tests.support.site import KEY


def head(*lines, path="/v1/decide/next-step", method="POST", version="1.1", key=KEY):
    usual = [f"{method} {path} HTTP/{version}", "host: localhost", f"authorization: Bearer {key}"]
    return "\r\n".join([*usual, *lines, "", ""]).encode("latin-1")


class Wire:
    def __init__(self, url, first_bytes=b""):
        self._socket = socket.socket()
        self._socket.settimeout(30)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)  # so that an unread reply stays unsent
        self._socket.connect(("127.0.0.1", urlsplit(url).port))
        self._file = self._socket.makefile("rb")
        self.send = self._socket.sendall
        self.send(first_bytes)

    def reply(self, *, has_body=True):
        """The next reply's status, headers and body."""
        status, headers = int(self._file.readline().split()[1]), http.client.parse_headers(self._file)
        return status, headers, self._file.read(int(headers.get("content-length", 0)) * has_body)

    def is_closed(self):
        """Waits until the server hangs up or says more."""
        try:
            return self._file.read(1) == b""
        except ConnectionError:
            return True

    def close(self):
        self._file.close()
        self._socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
