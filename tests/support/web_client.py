"""Plain HTTP to a booth on loopback, with no proxy in between."""

import http.client
import json
import re
import socket
from typing import NamedTuple

from tests.support.running_monitor import voxbooth


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


def ask(port, path, method="GET", body=None, tls=None, **headers):
    if tls:
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=tls)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, None if body is None else json.dumps(body), named)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def open_stream(port, path, receive_bytes=None, token=""):
    """Ask for a live view and return the socket, with nothing read yet."""
    link = socket.socket()
    if receive_bytes:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_bytes)
    link.settimeout(60)
    link.connect(("127.0.0.1", port))
    headers = f"Host: localhost\r\nAuthorization: Bearer {token}\r\n"
    link.sendall(f"GET {path} HTTP/1.0\r\n{headers}\r\n".encode())
    return link


def views(link):
    for line in link.makefile("rb"):
        if line.startswith(b"data: "):
            yield json.loads(line[6:])


def metric(port, name):
    lines = ask(port, "/metrics").text.splitlines()
    (value,) = [line.split()[-1] for line in lines if line.startswith(f"{name} ")]
    return float(value)


def staff_link(env, *options):
    """Return the way in that `voxbooth status` shows, once it does."""
    found = re.search(r"http\S+#token=\w+", voxbooth("status", *options, env=env).stdout)
    return found and found[0]
