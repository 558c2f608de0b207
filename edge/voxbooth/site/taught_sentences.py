"""The file of a site's own sentences, as `voxbooth teach` learned them. It holds no audio."""

from pathlib import Path

import msgspec

from voxbooth.core.errors import VoxboothError
from voxbooth.model.templates import Template
from voxbooth.site.state_files import SENTENCES, changing, is_present, replace_file

FORMAT = 1
MAX_FILE_BYTES = 2**23

ByEncoder = dict[str, dict[str, Template]]
"""By the SHA-256 of the encoder, so that a model that is rolled back finds its own again."""


class _Taught(msgspec.Struct):
    format: int
    templates: msgspec.Raw = msgspec.Raw(b"{}")


def read_taught(state_dir: Path) -> ByEncoder:
    path = state_dir / SENTENCES
    if not is_present(path):
        return {}
    try:
        with path.open("rb") as file:
            taught = msgspec.json.decode(file.read(MAX_FILE_BYTES), type=_Taught)
        if taught.format > FORMAT:
            raise VoxboothError(
                f"{path} has format {taught.format}, newer than this voxbooth reads ({FORMAT}). "
                "Upgrade voxbooth."
            )
        return msgspec.json.decode(taught.templates, type=ByEncoder)
    except OSError as error:
        raise VoxboothError(
            f"Cannot read {path}: {error.strerror}. Check its permissions."
        ) from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise VoxboothError(
            f"{path} is damaged ({error}). Delete it, and run `voxbooth teach` again."
        ) from error


def write_taught(state_dir: Path, templates: ByEncoder) -> None:
    content = msgspec.json.encode({"format": FORMAT, "templates": templates})
    with changing(state_dir):
        replace_file(state_dir / SENTENCES, content + b"\n")
