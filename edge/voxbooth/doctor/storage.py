"""The booth's folders: who may use them, and how much room the log has."""

import os
import stat
from pathlib import Path

from voxbooth.doctor.account import SERVICE_USER, user_name
from voxbooth.doctor.finding import Finding
from voxbooth.settings.folders import Folders
from voxbooth.settings.schema import LogSettings

FULL_MB = 10
# Beside the bounded files: years of phonation records, and the system's own needs.
SPARE_MB = 200
_FORGETFUL = ("tmpfs", "ramfs", "overlay")


def check_permissions(folders: Folders, *, is_service: bool) -> Finding:
    user = user_name()
    if is_service and user != SERVICE_USER:
        cure = "Run the installed command, `sudo voxbooth doctor`, to check as the service's user."
        return Finding("permissions", "warn", f"Not checked, as this is the user {user}. {cure}")
    for role, folder in folders._asdict().items():
        nearest = _nearest(folder)
        if is_service and nearest != folder and folder.name.startswith(SERVICE_USER):
            continue  # systemd makes it at the start.
        if not nearest.is_dir() or not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
            return Finding(
                "permissions",
                "fail",
                f"The user {user} cannot write the {role} folder {folder}. Make it a folder of "
                f"that user's on a writable disk, or set another `{role}` under [folders].",
            )
    if folders.log.is_dir() and folders.log.stat().st_mode & stat.S_IROTH:
        cure = f"Run: sudo chmod o= {folders.log}"
        return Finding("permissions", "warn", f"Every user may look into the log folder. {cure}")
    return Finding("permissions", "ok", f"The user {user} may write the log and the state.")


def check_log_space(log_dir: Path, limits: LogSettings) -> Finding:
    nearest = _nearest(log_dir)
    disk = os.statvfs(nearest)
    free_mb = disk.f_bavail * disk.f_frsize / 1e6
    found = f"{free_mb:,.0f} MB free for {log_dir}."
    if disk.f_flag & os.ST_RDONLY:
        cure = "See `dmesg`: a worn SD card turns read-only, and must be replaced."
        return Finding("log space", "fail", f"The disk of {log_dir} is read-only. {cure}")
    if disk.f_files and not disk.f_favail:
        cure = "Delete files that are not needed; `df -i` counts them."
        return Finding("log space", "fail", f"The disk of {log_dir} takes no more files. {cure}")
    wanted_mb = limits.max_windows_mb + limits.max_events_mb + SPARE_MB
    if free_mb < wanted_mb:
        cure = f"Free {wanted_mb:,.0f} MB, or lower `max_windows_mb` under [log]."
        return Finding("log space", "fail" if free_mb < FULL_MB else "warn", f"{found} {cure}")
    if (kind := _file_system(nearest)) in _FORGETFUL:
        cure = (
            "Turn the overlay off in `raspi-config`, or set `log` under [folders] to a real disk."
        )
        return Finding(
            "log space", "warn", f"{found} It is on {kind}, which a reboot may empty. {cure}"
        )
    return Finding("log space", "ok", found)


def _nearest(folder: Path) -> Path:
    """Return the folder, or else the one in which it would be made."""
    # os.path.exists, because Path.exists raises where a folder may not be searched.
    return next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110


def _file_system(path: Path) -> str | None:
    mounts, device = Path("/proc/self/mountinfo"), path.stat().st_dev
    for line in mounts.read_text(errors="replace").splitlines() if mounts.exists() else ():
        if line.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return line.partition(" - ")[2].split()[0]
    return None
