"""Languages as people type them, and what a visitor reads in each."""

import re
import unicodedata

SENTENCES = {
    # CAPE-V's first three sentences, as in PVQD, and SVD's greeting. The Spanish is model-written.
    "en": "The blue spot is on the key again. How hard did he hit him? We were away a year ago.",
    "de": "Guten Morgen, wie geht es Ihnen?",
    "es": "Mi abuela lleva una bolsa de limones al mercado cada mañana.",
}
_LANGUAGE_NAMES = {
    "ar": "arabic ara",
    "de": "german deutsch deu ger",
    "en": "english englisch inglés eng",
    "es": "spanish español espanol castellano spa",
    "fr": "french français francais fra fre",
    "hi": "hindi hin",
    "it": "italian italiano ita",
    "ja": "japanese jpn",
    "ko": "korean kor",
    "nl": "dutch nederlands nld dut",
    "pl": "polish polski pol",
    "pt": "portuguese português portugues por",
    "ru": "russian rus",
    "sv": "swedish svenska swe",
    "tr": "turkish türkçe tur",
    "zh": "chinese mandarin zho chi",
}
_LANGUAGES = {name: code for code, names in _LANGUAGE_NAMES.items() for name in names.split()}


def language_code(typed: str) -> str:
    """Return the code without its region: 'de' for 'German' and for 'de-AT'. Raises ValueError."""
    text = unicodedata.normalize("NFKC", typed).strip().casefold()
    if named := re.fullmatch(r"([^\W\d_]+)([-_]\w+| ?\(.*\))?", text):
        code = _LANGUAGES.get(named[1], named[1])
        if re.fullmatch("[a-z]{2,3}", code):
            return code
    raise ValueError(f"the language {typed!r} is unknown. Write its ISO 639 code, such as en or de")
