"""Phone and browser recordings, decoded by ffmpeg into a pipe."""

import io
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from voxbooth.audio.files.decoded import BLOCK_S, CUT_SHORT, AudioError, Decoded
from voxbooth.audio.files.wav_stream import decode_wav_stream
from voxbooth.core.clock import Floats

# ffmpeg is told the container and never guesses, so a playlist cannot make it open anything else.
CONTAINERS = {
    "mov": rb"....ftyp",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "amr": rb"#!AMR",
    "asf": rb"\x30\x26\xb2\x75",
}
_ENDED_EARLY = re.compile(rb"partial file|ended prematurely")


def container_of(start: bytes) -> str | None:
    """Return ffmpeg's name for the format of a file that starts so, if it needs ffmpeg."""
    return next((name for name, mark in CONTAINERS.items() if re.match(mark, start, re.S)), None)


@contextmanager
def decode_ffmpeg(path: Path, container: str) -> Iterator[Decoded]:
    program = shutil.which("ffmpeg")
    if program is None:
        raise AudioError(
            "Reading this format needs ffmpeg. Install it (sudo apt install ffmpeg), "
            "or export the recording as WAV."
        )
    command = [
        *(program, "-nostdin", "-loglevel", "error", "-xerror", "-protocol_whitelist", "file"),
        *("-f", container, "-i", f"file:{path.absolute()}"),
        *("-map", "0:a:0", "-codec:a", "pcm_f32le", "-f", "wav", "pipe:1"),
    ]
    # FFREPORT would have it write a log file.
    environment = {name: value for name, value in os.environ.items() if name != "FFREPORT"}
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
    ) as process:
        complaints = _Complaints(cast(IO[bytes], process.stderr))
        complaints.start()
        try:
            output = cast(io.BufferedReader, process.stdout)
            if not output.peek(1):
                raise AudioError(
                    "ffmpeg finds no sound in it: it is cut short, damaged or has no audio track. "
                    "Copy or record it again."
                )
            rate_hz, blocks = decode_wav_stream(output, BLOCK_S)
            yield Decoded(rate_hz, _checked(blocks, process, complaints))
        finally:
            process.kill()
            complaints.join()


class _Complaints(threading.Thread):
    """Drains ffmpeg's messages. Some truncated files get one, and still exit status 0."""

    def __init__(self, messages: IO[bytes]) -> None:
        super().__init__(name="ffmpeg-messages", daemon=True)
        self._messages = messages
        self.ended_early = False

    def run(self) -> None:
        for line in self._messages:
            self.ended_early |= _ENDED_EARLY.search(line) is not None


def _checked(
    blocks: Iterator[Floats], process: "subprocess.Popen[bytes]", complaints: _Complaints
) -> Iterator[Floats]:
    yield from blocks
    complaints.join()
    if process.wait() or complaints.ended_early:
        raise AudioError(CUT_SHORT)
