"""File names as text."""


def as_unicode(value: object) -> str:
    r"""Return a path, or a message that holds one, as text that JSON and a page can carry.

    A file's name need not be UTF-8. Its stray bytes are spelt out, as in `caf\xe9.wav`.
    """
    return str(value).encode(errors="surrogateescape").decode(errors="backslashreplace")
