"""Fifty viewers of a booth's live pages, of whom twenty never read."""

import selectors
import threading

from tests.support.web_client import open_stream

READING, STALLED = 30, 20


class Crowd:
    """`received` has the bytes that each reading viewer got."""

    def __init__(self, port, staff_link):
        token = staff_link.partition("#token=")[2]
        paths = ("/live/operator", "/live/visitor")
        self._reading = [
            open_stream(port, paths[index % 2], token=token) for index in range(READING)
        ]
        self._stalled = [open_stream(port, paths[0], 1024, token) for _ in range(STALLED)]
        self.received = [bytearray() for _ in self._reading]
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._read)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._leaving.set()
        self._thread.join()
        for link in self._reading + self._stalled:
            link.close()

    def _read(self):
        with selectors.DefaultSelector() as selector:
            for link, received in zip(self._reading, self.received, strict=True):
                selector.register(link, selectors.EVENT_READ, received)
            while not self._leaving.is_set():
                for key, _ in selector.select(0.1):
                    key.data.extend(key.fileobj.recv(2**16))
