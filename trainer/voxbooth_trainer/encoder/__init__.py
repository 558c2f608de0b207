"""The encoder, a small network that describes a whole take, and its distillation.

Only `voxbooth-train distil` imports the modules in this folder, since they need torch.
"""

import zlib


def is_kept_back(speaker: str) -> bool:
    """A tenth of the speakers is never heard, to show whether voices were learned by heart."""
    return zlib.crc32(speaker.encode()) % 10 == 0
