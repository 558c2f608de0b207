"""The `[web]`, `[links]` and `[mqtt]` tables of the settings. Each is off until asked for.

A secret is always named by its file, so that it appears in no settings file, log or command line.
A relative name is a systemd credential (`LoadCredential=`), or else lies beside the settings.
"""

from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import force_setattr

from voxbooth.core.languages import by_language_code, language_code
from voxbooth.settings.loopback import is_loopback

DEFAULT_HOST = "127.0.0.1"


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
    language: str = "en"
    languages: tuple[str, ...] = ()
    """Those that visitors are offered. With none, the usual ones and the site's own."""
    result_s: Annotated[float, msgspec.Meta(ge=2, le=300)] = 20.0
    participant_lapse_s: Annotated[float, msgspec.Meta(ge=1, le=3600)] = 300.0
    wording: dict[str, dict[str, str]] = {}
    """The site's own sentences, by language and then by the name of the sentence."""

    def __post_init__(self) -> None:
        if self.listen is not None:
            split_listen(self.listen)
        force_setattr(self, "language", language_code(self.language))
        force_setattr(self, "languages", tuple(map(language_code, self.languages)))
        force_setattr(self, "wording", by_language_code(self.wording, "wording"))
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("certificate_file and key_file go together; set both or neither")


class LinkSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Personal links, which `voxbooth serve` opens behind a proxy that gives them HTTPS."""

    listen: str | None = None
    address: str | None = None
    """Where people's phones reach it."""
    contact: Annotated[str, msgspec.Meta(max_length=160)] | None = None
    """Whom they should contact. Every result shows it."""
    days: Annotated[int, msgspec.Meta(ge=1, le=366)] = 30
    visits: Annotated[int, msgspec.Meta(ge=1, le=20)] = 5
    visitors: Annotated[int, msgspec.Meta(ge=1, le=100)] = 50
    """How many visits may be under way at once."""

    def __post_init__(self) -> None:
        if self.listen is None:
            return
        if not is_loopback(split_listen(self.listen)[0]):
            raise ValueError("listen must be on 127.0.0.1, behind a proxy that gives it HTTPS")
        if not (self.contact and self.contact.strip()):
            raise ValueError("contact must say whom people at home can turn to, and how")
        address = urlsplit((self.address or "").strip())
        is_secure = address.scheme == "https" or (
            address.scheme == "http" and is_loopback(address.hostname or "")
        )
        if not (is_secure and address.hostname) or address.path.strip("/"):
            raise ValueError(
                "address must be a whole site with HTTPS, such as https://voice.example"
            )
        force_setattr(self, "address", f"{address.scheme}://{address.netloc}")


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
