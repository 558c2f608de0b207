"""The formats that libsndfile reads: WAV, FLAC, Ogg, MP3, AIFF and others."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import soundfile

from voxbooth.audio.decoded import BLOCK_S, CUT_SHORT, AudioError, Decoded, check_layout
from voxbooth.audio.wav_stream import UNKNOWN_LENGTH_BYTES
from voxbooth.features.clock import Floats

# libsndfile reads a truncated file as a short one, and says so only in its log.
_WRONG_LENGTH = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.M)


@contextmanager
def decode_sndfile(file: IO[bytes]) -> Iterator[Decoded]:
    try:
        sound = soundfile.SoundFile(file.fileno(), closefd=False)
    except soundfile.LibsndfileError as error:
        raise AudioError(
            "It is not audio that voxbooth reads, or its header is damaged. "
            "Export it as WAV or FLAC."
        ) from error
    with sound:
        check_layout(sound.samplerate, sound.channels)
        for claimed, found in _WRONG_LENGTH.findall(sound.extra_info):
            if int(found) < int(claimed) < UNKNOWN_LENGTH_BYTES:
                raise AudioError(CUT_SHORT)
        yield Decoded(sound.samplerate, _blocks(sound))


def _blocks(sound: soundfile.SoundFile) -> Iterator[Floats]:
    frames = round(BLOCK_S * sound.samplerate)
    try:
        while len(block := sound.read(frames, dtype="float32", always_2d=True)):
            yield block
    except soundfile.LibsndfileError as error:
        raise AudioError(CUT_SHORT) from error
