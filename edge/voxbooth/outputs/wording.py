"""The sentences of the visitor's page: those built in, under the site's own."""

import difflib
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import get_args

from voxbooth.settings.outputs import Language
from voxbooth.settings.schema import SettingsError

MAX_CHARACTERS = 240


def load_wording(site: Mapping[Language, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    """Return every sentence, by language and then by name."""
    wording = {}
    for language in get_args(Language):
        text = (files(__package__) / "languages" / f"{language}.toml").read_text("utf-8")
        built_in, own = tomllib.loads(text), site.get(language, {})
        for name, sentence in own.items():
            place = f"{name!r} under [web.wording.{language}]"
            if name not in built_in:
                close = difflib.get_close_matches(name.lower(), built_in, n=1)
                cure = f"Did you mean {close[0]!r}?" if close else "docs/screens.md lists them."
                raise SettingsError(f"{place} is no sentence of the visitor's page. {cure}")
            if not 0 < len(sentence.strip()) <= MAX_CHARACTERS:
                raise SettingsError(f"{place} must have 1 to {MAX_CHARACTERS} characters.")
        wording[language] = built_in | dict(own)
    return wording
