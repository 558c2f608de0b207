"""A real MQTT broker, for the tests and the benchmarks."""

import json
import os
import shutil
import socket
import subprocess

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.rigs import missing
from tests.support.running_monitor import until
from tests.support.staged_booth import free_port


class Mosquitto:
    """A real broker on loopback. `port` is the booth's, and a subscriber watches on another.

    The subscriber's session is persistent, as any must be that wants every phonation.
    """

    def __init__(self, folder):
        # Debian keeps it in /usr/sbin, which is not on an ordinary user's PATH.
        path = f"{os.environ['PATH']}:/usr/sbin"
        self._program = shutil.which("mosquitto", path=path) or missing("the program mosquitto")
        self.folder = folder
        self.port, self._watching_port = free_port(), free_port()
        self.messages = []
        self._process = self._subscriber = None

    def start(self, *booth_listener):
        lines = [
            "per_listener_settings true",
            "user root",  # Root would otherwise become a user who cannot enter the test's folder.
            "persistence true",
            f"persistence_location {self.folder}/",
            f"listener {self._watching_port} 127.0.0.1",
            "allow_anonymous true",
            f"listener {self.port} 127.0.0.1",
            *(booth_listener or ["allow_anonymous true"]),
        ]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        command = [self._program, "-c", self.folder / "mosquitto.conf"]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(self._accepts)
        self._subscribe()

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
            self._subscriber.loop_stop()
        self._process = None

    def publish(self, topic, payload):
        self._subscriber.publish(topic, payload, qos=1).wait_for_publish()

    def payloads(self, leaf):
        return [payload for topic, payload in self.messages if topic.endswith(f"/{leaf}")]

    def phonation_ids(self):
        return [json.loads(payload)["id"] for payload in self.payloads("phonation")]

    def visits(self):
        return [json.loads(payload) for payload in self.payloads("visit")]

    def _accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._watching_port)) == 0

    def _subscribe(self):
        subscribed = []
        client = Client(CallbackAPIVersion.VERSION2, "watcher", clean_session=False)
        client.on_message = lambda _, __, got: self.messages.append((got.topic, got.payload))
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", self._watching_port)
        client.subscribe("#", qos=1)
        while not subscribed:
            assert client.loop() == 0
        client.reconnect_delay_set(0.1, 0.1)
        client.loop_start()
        self._subscriber = client
