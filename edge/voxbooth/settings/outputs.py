"""The `[web]` and `[mqtt]` tables of the settings file. Both outputs are off until asked for.

A secret is always named by its file, so that it appears in no settings file, log or command line.
A relative name is a systemd credential (`LoadCredential=`), or else lies beside the settings.
"""

from typing import Annotated, Literal

import msgspec

DEFAULT_HOST = "127.0.0.1"
Language = Literal["en", "de", "es"]


def split_listen(listen: str) -> tuple[str, int]:
    """Split `HOST:PORT`, `[IPV6]:PORT`, `:PORT` or `PORT`. Without a host it is loopback."""
    host, _, port = listen.strip().rpartition(":")
    bracketed = host.startswith("[") and host.endswith("]")
    if not (port.isdecimal() and int(port) < 2**16) or (set(host) & set(":/ ") and not bracketed):
        raise ValueError(f"listen is {listen!r}; write HOST:PORT, such as {DEFAULT_HOST}:8080")
    return host.strip("[]") or DEFAULT_HOST, int(port)


class WebSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    listen: str | None = None
    token_file: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    """Names that browsers may use for this booth, besides its addresses and its own host name."""
    certificate_file: str | None = None
    key_file: str | None = None
    language: Language = "en"
    result_s: Annotated[float, msgspec.Meta(ge=2, le=300)] = 20.0
    participant_lapse_s: Annotated[float, msgspec.Meta(ge=1, le=3600)] = 300.0
    wording: dict[Language, dict[str, str]] = {}
    """The site's own sentences, by language and then by the name of the sentence."""

    def __post_init__(self) -> None:
        if self.listen is not None:
            split_listen(self.listen)
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("certificate_file and key_file go together; set both or neither")


class MqttSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str | None = None
    port: Annotated[int, msgspec.Meta(ge=1, lt=2**16)] | None = None
    """8883 with TLS and 1883 without, unless set."""
    tls: bool | None = None
    """Unless set, on for every broker but one on this machine."""
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    username: str | None = None
    password_file: str | None = None
    topic_prefix: str = "voxbooth"
    home_assistant: bool = False

    def __post_init__(self) -> None:
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("certificate_file and key_file go together; set both or neither")
        if self.tls is False and (self.ca_file or self.certificate_file):
            raise ValueError("ca_file and certificate_file need TLS; remove them or `tls = false`")
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        levels = self.topic_prefix.split("/")
        if not all(levels) or set(self.topic_prefix) & set("+#$\0"):
            raise ValueError("topic_prefix must be names joined by /, without + # or $")
        if self.host is not None and (not self.host or "/" in self.host):
            raise ValueError("host is the broker's name or address alone, such as broker.example")
