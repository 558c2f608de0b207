"""Personal links as staff hand them out: slips with a QR code, or a table for a mail merge."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from voxbooth.core.errors import VoxboothError, needs_extra
from voxbooth.reports.rendering import environment
from voxbooth.reports.spreadsheet import Cell, as_text
from voxbooth.settings.languages import offered_languages
from voxbooth.settings.schema import Settings
from voxbooth.site.staff_token import read_token
from voxbooth.store.links import give_links
from voxbooth.store.roster import read_roster

KEY_FILE = "link-key"
"""In the state folder. `voxbooth serve` makes it."""


class Invitation(NamedTuple):
    code: str
    group: str
    link: str
    last_day: date


def invite(
    codes: Sequence[str], settings: Settings, log_dir: Path, state_dir: Path
) -> list[Invitation]:
    """Give each of these people a link, or find the one that they have."""
    wanted = settings.links
    if wanted.listen is None:
        raise VoxboothError(
            "Personal links are off. Set `listen`, `address` and `contact` under [links] in the "
            "settings, and start `voxbooth serve`. docs/phones.md has an example."
        )
    if (key := read_token(state_dir / KEY_FILE)) is None:
        raise VoxboothError(
            f"Cannot read {state_dir / KEY_FILE}. Start `voxbooth serve` once, which makes it, and "
            "run this as the same user or with sudo."
        )
    groups = read_roster(log_dir).groups
    return [
        Invitation(
            link.code,
            groups.get(link.code, ""),
            f"{wanted.address}/check#{link.secret(key)}",
            link.last_day,
        )
        for link in give_links(log_dir, codes, days=wanted.days, visits=wanted.visits)
    ]


def table(invitations: Sequence[Invitation]) -> list[Sequence[Cell]]:
    rows = (
        (as_text(code), as_text(group), link, str(day)) for code, group, link, day in invitations
    )
    return [Invitation._fields, *rows]


def slips(invitations: Sequence[Invitation], settings: Settings) -> str:
    """Return a page to print and cut up, in the site's language."""
    with needs_extra("web"):
        import segno

    def picture(link: str) -> str:
        # Any mask is valid, and trying all eight would take most of the time.
        return str(segno.make_qr(link, error="m", mask=0).svg_inline(omitsize=True, border=4))

    code = settings.web.language
    language = offered_languages(settings)[code]
    page = environment().get_template("slips.html")
    return page.render(
        invitations=invitations,
        picture=picture,
        code=code,
        language=language,
        contact=settings.links.contact,
    )
