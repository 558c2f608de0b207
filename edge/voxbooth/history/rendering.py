"""The template environment of every page. It escapes whatever a page is given."""

from datetime import datetime
from functools import cache

import jinja2

from voxbooth.core.records import short_id
from voxbooth.core.wording import ADVICE

NO_VALUE = "\N{EN DASH}"


@cache
def environment(*more_packages: str) -> jinja2.Environment:
    """Return an environment over this package's templates, and those of other packages."""
    loaders = [jinja2.PackageLoader(package) for package in (*more_packages, "voxbooth.history")]
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": number, "span": span, "moment": moment, "short_id": short_id}
    pages.globals["advice"] = ADVICE
    return pages


def number(value: float | None, layout: str = ",.0f") -> str:
    return NO_VALUE if value is None else format(value, layout).replace("-", "\N{MINUS SIGN}")


def span(duration_s: float) -> str:
    """Return a duration in its two largest units."""
    if duration_s <= 0:
        return "none"
    if duration_s < 60:
        return f"{max(duration_s, 1):.0f} s"
    hours, minutes = divmod(round(duration_s / 60), 60)
    if hours >= 48:
        return f"{hours // 24} d {hours % 24} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
