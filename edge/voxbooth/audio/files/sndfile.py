"""The formats that libsndfile reads: WAV, FLAC, Ogg, MP3, AIFF and others."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import soundfile

from voxbooth.audio.files.decoded import BLOCK_S, CUT_SHORT, AudioError, Decoded, check_layout
from voxbooth.core.clock import Floats

NOT_AUDIO = (
    "It is not audio that voxbooth reads, or its header is damaged. Export it as WAV or FLAC."
)
UNKNOWN_FRAMES = 2**63 - 1
MP3_TAIL_BYTES = 16_384
"""Room for the tags that follow the audio."""

# libsndfile reads most truncated files as short ones, and says so only in its log.
_WRONG_LENGTH = re.compile(r"^\s*(?:data|riff|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.M)
_WRONG_FRAMES = re.compile(r"frame count (\d+) does not match value from 'ds64' chunk of (\d+)")
_CUT_OGG = re.compile(r"lacks an end-of-stream bit.\s+Ogg ?: Junk after the last page")


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]  # soundfile ships no types.
    def seekable(self) -> bool:
        """Stop soundfile's seek after each read: it garbles MP3, and fails in piped FLAC."""
        return False


@contextmanager
def decode_sndfile(path: Path) -> Iterator[Decoded]:
    # By descriptor, so that the content decides the format and the name's ending does not.
    with FileIO(path) as file:
        if file.read(2) == codecs.BOM_UTF16_LE:  # Windows text, which passes for an MPEG frame.
            raise AudioError(NOT_AUDIO)
        file.seek(0)
        try:
            sound = _ForwardOnly(os.dup(file.fileno()))
        except soundfile.LibsndfileError as error:
            raise AudioError(NOT_AUDIO) from error
        with sound:
            check_layout(sound.samplerate, sound.channels)
            _check_log(sound.extra_info)
            yield Decoded(sound.samplerate, _blocks(sound, file))


def _check_log(log: str) -> None:
    pairs = [(found, stated) for stated, found in _WRONG_LENGTH.findall(log)]
    pairs += _WRONG_FRAMES.findall(log)
    if any(int(found) < int(stated) for found, stated in pairs) or _CUT_OGG.search(log):
        raise AudioError(CUT_SHORT)


def _blocks(sound: soundfile.SoundFile, file: FileIO) -> Iterator[Floats]:
    block_frames, frames = round(BLOCK_S * sound.samplerate), 0
    try:
        while len(block := sound.read(block_frames, dtype="float32", always_2d=True)):
            frames += len(block)
            yield block
    except soundfile.LibsndfileError as error:
        raise AudioError(CUT_SHORT) from error
    unread_bytes = os.fstat(file.fileno()).st_size - file.tell()
    if sound.format == "MP3" and not _states_length(file):
        # libsndfile stops at a length that it guessed from the first frame.
        if frames == sound.frames and unread_bytes > MP3_TAIL_BYTES:
            raise AudioError(
                "This MP3 does not state its length, so it cannot be read to its end. "
                "Convert it with: ffmpeg -i FILE converted.wav"
            )
    elif frames < sound.frames < UNKNOWN_FRAMES:
        raise AudioError(CUT_SHORT)


def _states_length(mp3: FileIO) -> bool:
    """Whether the first frame, which follows any ID3 tag, is a Xing or Info header."""
    mp3.seek(0)
    start = mp3.read(10)
    if start.startswith(b"ID3"):
        mp3.seek(sum(byte << 7 * i for i, byte in enumerate(reversed(start[6:]))), os.SEEK_CUR)
    return re.search(b"Xing|Info", mp3.read(64)) is not None
