"""Small audio files in the formats that soundfile does not write."""

import struct

import numpy as np


def tone(duration_s=0.5, rate_hz=16_000, hz=200, level_dbfs=-20):
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    peak = np.sqrt(2) * 10 ** (level_dbfs / 20)
    return (peak * np.sin(2 * np.pi * hz * time_s)).astype(np.float32)


def pcm16(signal):
    return np.round(signal * 2**15).astype("<i2").tobytes()


def nsp(signal, rate_hz, *, header=b"HEDR", tracks=None):
    """Return a Kay file, with a note of odd length before the samples."""

    def chunk(name, body):
        return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)

    fields = b"Jan 01 00:00:00 2000" + struct.pack("<II", rate_hz, len(signal))
    body = chunk(header, fields.ljust(32 if header == b"HEDR" else 44, b"\xff"))
    body += chunk(b"NOTE", b"odd")
    for name, samples in (tracks or {b"SDA_": signal}).items():
        body += chunk(name, pcm16(samples))
    return b"FORMDS16" + struct.pack("<I", len(body)) + body


def write_wfdb(path, signal, rate_hz):
    """Write a record as VOICED does, and return its header's path."""
    path.with_suffix(".dat").write_bytes(np.round(signal * 2.0**30).astype("<i4").tobytes())
    header = path.with_suffix(".hea")
    header.write_text(
        f"{path.stem} 1 {rate_hz} {len(signal)}\n{path.stem}.dat 32 {2**30}(0)/NU 0 0 0 0 0 voice\n"
    )
    return header
