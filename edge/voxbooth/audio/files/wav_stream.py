"""WAV from a pipe.

A recorder cannot know the length when it writes the header, so it puts zero or about 2 or 4 GB
there. libsndfile believes that, and would stop a live stream after a few hours.
"""

import io
import math
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import soundfile

from voxbooth.audio.files.decoded import CUT_SHORT, AudioError, Decoded, check_layout
from voxbooth.core.clock import Floats

MAX_HEADER_BYTES = 1 << 24
EXTENSIBLE = 0xFFFE
SUBTYPES = {
    (1, 8): "PCM_U8",
    (1, 16): "PCM_16",
    (1, 24): "PCM_24",
    (1, 32): "PCM_32",
    (3, 32): "FLOAT",
    (3, 64): "DOUBLE",
    (6, 8): "ALAW",
    (7, 8): "ULAW",
}
NOT_WAV = (
    "The stream is not uncompressed WAV. Name the file instead, or pipe it in from "
    "'arecord -t wav' or 'ffmpeg -i FILE -f wav -'."
)


class _Layout(NamedTuple):
    rate_hz: int
    channels: int
    subtype: str
    frame_bytes: int


def decode_wav_stream(stream: IO[bytes], block_s: float) -> Decoded:
    """Read the header of a buffered stream, whose reads are short only at its end."""
    start = stream.read(12)
    if not start:
        raise AudioError("The stream is empty. Check the program that should write to it.")
    if start[:4] not in (b"RIFF", b"RF64") or start[8:] != b"WAVE":
        raise AudioError(NOT_WAV)
    description, size = _seek_data(stream)
    layout = _parse_format(description)
    return Decoded(layout.rate_hz, _blocks(stream, layout, size, block_s))


def stated_data_bytes(file: IO[bytes]) -> int:
    """Return a WAV file's length field, and leave the file at its first sample."""
    file.seek(12)
    return _seek_data(file)[1]


def is_placeholder(size: int) -> bool:
    """Whether a length field holds what arecord, sox or ffmpeg write to a pipe."""
    return abs(size - 2**31) <= 2**16 or 2**32 - 2**16 <= size < 2**32


def _seek_data(stream: IO[bytes]) -> tuple[bytes, int]:
    description, header_bytes = b"", 0
    while True:
        name, size = struct.unpack("<4sI", _read_exactly(stream, 8))
        if name == b"data":
            return description, size
        header_bytes += 8 + size
        if header_bytes > MAX_HEADER_BYTES or not name.strip(b"\0"):
            raise AudioError(CUT_SHORT)
        body = _read_exactly(stream, size + size % 2)
        if name == b"fmt ":
            description = body


def _read_exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise AudioError(CUT_SHORT)
    return data


def _parse_format(body: bytes) -> _Layout:
    body = body.ljust(26, b"\0")
    encoding, channels, rate_hz, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", body)
    if encoding == EXTENSIBLE:
        (encoding,) = struct.unpack_from("<H", body, 24)
    if (encoding, bits) not in SUBTYPES or frame_bytes != channels * bits // 8:
        raise AudioError(NOT_WAV)
    check_layout(rate_hz, channels)
    return _Layout(rate_hz, channels, SUBTYPES[encoding, bits], frame_bytes)


def _blocks(stream: IO[bytes], layout: _Layout, size: int, block_s: float) -> Iterator[Floats]:
    left = math.inf if size == 0 or is_placeholder(size) else size
    block_bytes = round(block_s * layout.rate_hz) * layout.frame_bytes
    while data := stream.read(int(min(block_bytes, left))):
        left -= len(data)
        if len(data) >= layout.frame_bytes:
            yield soundfile.read(
                io.BytesIO(data),
                dtype="float32",
                always_2d=True,
                format="RAW",
                endian="LITTLE",
                subtype=layout.subtype,
                samplerate=layout.rate_hz,
                channels=layout.channels,
            )[0]
    if 0 < left < math.inf:
        raise AudioError(CUT_SHORT)
