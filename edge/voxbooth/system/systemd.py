"""Telling systemd how the service is (sd_notify). With no systemd, this does nothing."""

import os
import socket
import time
from contextlib import suppress


def supervised() -> bool:
    return bool(os.environ.get("NOTIFY_SOCKET"))


def notify(*assignments: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    message = "\n".join(" ".join(assignment.splitlines()) for assignment in assignments)
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        abstract = address.startswith("@")
        channel.sendto(
            message.encode(errors="replace"), "\0" + address[1:] if abstract else address
        )


class Watchdog:
    """Fed by the scoring loop, so that systemd restarts a service whose loop is stuck."""

    def __init__(self) -> None:
        limit_us = os.environ.get("WATCHDOG_USEC", "")
        self.interval_s = int(limit_us) / 4e6 if limit_us.isdecimal() else float("inf")
        self._fed_s = float("-inf")

    def feed(self) -> None:
        now_s = time.monotonic()
        if now_s - self._fed_s > self.interval_s:
            self._fed_s = now_s
            notify("WATCHDOG=1")
