"""A microphone for real PortAudio: a private PulseAudio server with one null sink.

    with VirtualMicrophone() as microphone:
        subprocess.Popen(["voxbooth", "monitor", "--device", DEVICE], env=microphone.env)
        microphone.play(path).wait()

While nothing plays the input is all zeros, which the monitor reports as a muted microphone.
`start_room_noise` gives it a quiet room instead.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.rigs import need_portaudio_over_pulse, need_program

DEVICE = "vmic"
RATE_HZ = 48_000
_DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]


class VirtualMicrophone:
    """`env` also points the monitor's default log, state and runtime folders into `folder`."""

    def __init__(self, plugged=True, rate_hz=RATE_HZ):
        for program in ("pulseaudio", "paplay", "setpriv"):
            need_program(program)
        need_portaudio_over_pulse()
        # Not pytest's tmp_path: a socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="vmic"))
        self._socket = self.folder / "s"
        self.env = os.environ | {
            "HOME": str(self.folder),
            "XDG_RUNTIME_DIR": str(self.folder),
            "XDG_STATE_HOME": str(self.folder / "state"),
            "PULSE_SERVER": f"unix:{self._socket}",
            "ALSA_CONFIG_PATH": str(self.folder / "asound.conf"),
        }
        self._rate_hz = rate_hz
        # A browser works at the server's default rate.
        (self.folder / "daemon.conf").write_text(f"default-sample-rate = {rate_hz}\n")
        self.env["PULSE_CONFIG"] = str(self.folder / "daemon.conf")
        self._server = None
        self._players = []
        self.name_devices(DEVICE, "default")
        if plugged:
            self.plug()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.unplug()
        shutil.rmtree(self.folder, ignore_errors=True)

    def name_devices(self, *names):
        """Set the ALSA devices, all of which hear the sink. ALSA needs one called `default`."""
        body = f'{{ type pulse server "unix:{self._socket}" device "mic.monitor" }}'
        (self.folder / "asound.conf").write_text("".join(f"pcm.{n} {body}\n" for n in names))

    def plug(self):
        self._socket.unlink(missing_ok=True)
        self._server = self._start(
            "pulseaudio",
            "-n",
            "--daemonize=no",
            "--exit-idle-time=-1",
            "--use-pid-file=no",
            "--disable-shm=yes",
            f"--load=module-null-sink sink_name=mic rate={self._rate_hz} channels=1 format=s16le"
            " norewinds=1",
            # A browser ignores a sink's monitor, so that is offered as a source of its own too.
            "--load=module-remap-source source_name=vmic master=mic.monitor",
            f"--load=module-native-protocol-unix socket={self._socket} auth-anonymous=1",
        )
        deadline = time.monotonic() + 60
        while not self._accepts():
            assert self._server.poll() is None, "pulseaudio did not start"
            assert time.monotonic() < deadline, "pulseaudio did not listen"
            time.sleep(0.02)

    def unplug(self):
        if self._server:
            self._server.kill()
            self._server.wait()
        self._server = None
        self.silence()

    def stall(self):
        self._server.send_signal(signal.SIGSTOP)

    def resume(self):
        self._server.send_signal(signal.SIGCONT)

    def play(self, path, *options):
        """Start playing a file, mixed with whatever else plays, and return the player."""
        player = self._start("paplay", "-d", "mic", "--latency-msec=500", *options, str(path))
        self._players.append(player)
        return player

    def start_room_noise(self, duration_s=120, level_dbfs=-70):
        path = self.folder / "room.raw"
        noise = np.random.default_rng(0).standard_normal(duration_s * RATE_HZ, np.float32)
        (noise * 32768 * 10 ** (level_dbfs / 20)).round().astype("<i2").tofile(path)
        return self.play(path, "--raw", "--format=s16le", f"--rate={RATE_HZ}", "--channels=1")

    def silence(self):
        for player in self._players:
            player.kill()
            player.wait()
        self._players.clear()

    def _start(self, *command):
        return subprocess.Popen(
            [*_DIE_WITH_PARENT, *command], env=self.env, stderr=subprocess.DEVNULL
        )

    def _accepts(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self._socket)) == 0
