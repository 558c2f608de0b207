"""A broker that, like HiveMQ, hangs up on a client that passes its Receive Maximum.

mosquitto acknowledges too quickly to show that.
"""

import select
import socketserver
import threading

CONNECT, PUBLISH = 1, 3


class StrictBroker(socketserver.TCPServer):
    def __init__(self, receive_maximum):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port = self.server_address[1]
        self.receive_maximum = receive_maximum
        self.messages = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def payloads(self, leaf):
        return [payload for topic, payload in self.messages if topic.endswith(f"/{leaf}")]


class _Connection(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        most, unanswered = self.server.receive_maximum, []
        while len(unanswered) <= most and (first := self.rfile.read(1)):
            body = self._body()
            if first[0] >> 4 == CONNECT:
                self.wfile.write(b"\x20\x06\x00\x00\x03\x21" + most.to_bytes(2))
            elif first[0] >> 4 == PUBLISH:
                end = 2 + int.from_bytes(body[:2])
                unanswered.append((body[end : end + 2], body[2:end].decode(), body[end + 3 :]))
            if len(unanswered) <= most and not select.select([self.request], [], [], 0.05)[0]:
                for number, topic, payload in unanswered:
                    self.server.messages.append((topic, payload))
                    self.wfile.write(b"\x40\x02" + number)
                unanswered.clear()

    def _body(self):
        length, shift, byte = 0, 0, 0x80
        while byte & 0x80:
            (byte,) = self.rfile.read(1)
            length, shift = length | (byte & 0x7F) << shift, shift + 7
        body = b""
        while len(body) < length and (more := self.rfile.read(length - len(body))):
            body += more
        return body
