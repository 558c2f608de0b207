"""The board: its platform, its clock and its speed."""

import platform
import sys
import time
from datetime import datetime
from pathlib import Path

from voxbooth.core.clock import HOP_S
from voxbooth.doctor.finding import Finding
from voxbooth.doctor.headroom import Headroom
from voxbooth.system.wall_clock import clock_synced

# Over this, a warm board that throttles, or a browser beside the monitor, loses audio.
TIGHT_CPU_SHARE = 0.5
MOST_CPU_SHARE = 0.9
SLOW_HOP_MS = 500
# Wider than any time zone, so that only a stale clock counts.
_BEHIND_S = 86_400


def check_platform() -> Finding:
    found = f"{platform.system()} on {platform.machine()}, Python {platform.python_version()}"
    cure = "Use 64-bit Raspberry Pi OS or Debian, Bookworm or later."
    # A 32-bit system can run on a kernel that calls itself aarch64.
    if sys.maxsize < 2**32:
        return Finding("platform", "fail", f"{found}, 32-bit. {cure}")
    if platform.system() != "Linux" or sys.version_info >= (3, 14):
        return Finding("platform", "warn", f"{found}, which is untested as a booth. {cure}")
    return Finding("platform", "ok", f"{found}, 64-bit.")


def check_clock(known_past: Path) -> Finding:
    """Check whether the wall clock can be believed.

    `known_past` is a file that was written before now, if the clock is right.
    """
    now = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    if clock_synced():
        return Finding("clock", "ok", f"{now}, synchronised.")
    cure = "Connect a network and run `sudo timedatectl set-ntp true`, or fit a clock module."
    if time.time() < known_past.stat().st_mtime - _BEHIND_S:
        return Finding("clock", "fail", f"{now}, which is before voxbooth was installed. {cure}")
    return Finding(
        "clock", "warn", f"{now}, not synchronised, so results may carry a wrong time. {cure}"
    )


def check_headroom(headroom: Headroom) -> Finding:
    found = (
        f"A held vowel takes {headroom.cpu_share:.1%} of one core; "
        f"the slowest {1000 * HOP_S:.0f} ms hop took {headroom.slowest_hop_ms:.0f} ms."
    )
    if headroom.cpu_share > TIGHT_CPU_SHARE:
        cure = "Check the power supply and the cooling, or use a faster board or a smaller model."
        too_slow = headroom.cpu_share > MOST_CPU_SHARE
        return Finding("headroom", "fail" if too_slow else "warn", f"{found} {cure}")
    if headroom.slowest_hop_ms > SLOW_HOP_MS:
        return Finding("headroom", "warn", f"{found} Stop other busy programs; `top` names them.")
    return Finding("headroom", "ok", found)
