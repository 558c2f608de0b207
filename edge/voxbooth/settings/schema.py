"""The settings file. deploy/voxbooth.toml is a commented example."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr

from voxbooth.core.errors import VoxboothError
from voxbooth.core.languages import language_code
from voxbooth.core.records import TaskName
from voxbooth.settings.limits import DEFAULT_MIN_DURATION_S, MAX_MIN_DURATION_S
from voxbooth.settings.outputs import Language, MqttSettings, WebSettings
from voxbooth.settings.toml_file import LimitError, read_toml

FORMAT = 1
# Read slowly, this fills the longest talk that is heard as one sentence.
MAX_SENTENCE_CHARACTERS = 120
MAX_NOTICE_CHARACTERS = 900
Text = Annotated[str, Meta(min_length=1, max_length=1000, pattern=r"\A[^\x00-\x1f]*\Z")]
Megabytes = Annotated[float, Meta(ge=0.1, le=100_000)]


class SettingsError(VoxboothError):
    # EX_CONFIG. The systemd unit does not restart on it, since only a person can cure it.
    exit_status = 78


class MicrophoneSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    device: Text | None = None
    channel: Annotated[int, Meta(ge=1, le=64)] | None = None


class ScreeningSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    min_duration_s: Annotated[float, Meta(ge=0, le=MAX_MIN_DURATION_S)] = DEFAULT_MIN_DURATION_S
    model: Text | None = None
    tasks: Text | tuple[Text, ...] | None = None
    language: Text | None = None
    sentences: dict[Text, str] = {}
    """The site's own, by language."""
    questions: Text | None = None
    consent: dict[
        Language, Annotated[str, Meta(max_length=MAX_NOTICE_CHARACTERS, pattern=r"\S")]
    ] = {}
    """The notice that each visitor must agree to, by language."""

    def __post_init__(self) -> None:
        if self.tasks is not None:
            task_names(self.tasks)
        sentences = {
            language_code(name): " ".join(text.split()) for name, text in self.sentences.items()
        }
        if len(sentences) < len(self.sentences):
            raise ValueError("sentences has one language twice; remove one")
        for language, text in sentences.items():
            if not 0 < len(text) <= MAX_SENTENCE_CHARACTERS or re.search(r"[\0-\x1f]", text):
                raise ValueError(
                    f"sentences.{language} must be plain text of 1 to {MAX_SENTENCE_CHARACTERS} "
                    "characters, which takes about 4 s to read"
                )
        force_setattr(self, "sentences", sentences)
        force_setattr(self, "language", self.language and language_code(self.language))

    @property
    def task_names(self) -> frozenset[str] | None:
        """The tasks that the settings list. With None, the booth asks what its screens allow."""
        return None if self.tasks is None else task_names(self.tasks)


def task_names(tasks: str | tuple[str, ...]) -> frozenset[str]:
    """Read the tasks, as text or as a list. Raises ValueError."""
    text = tasks if isinstance(tasks, str) else ",".join(tasks)
    named, (first, *others) = frozenset(re.findall(r"\w+", text.lower())), get_args(TaskName)
    if named - set(others) != {first}:
        raise ValueError(
            f'tasks must list "{first}", and may add {", ".join(others)}, as in "vowel,sentence"'
        )
    return named


class LogSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    retention_days: Annotated[int, Meta(ge=1, le=36_500)] | None = None
    max_windows_mb: Megabytes = 50.0
    max_events_mb: Megabytes = 20.0


class RecordingSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    keep: bool = False
    """Whether to ask visitors if their takes may be kept."""
    retention_days: Annotated[int, Meta(ge=1, le=36_500)] = 90
    max_mb: Megabytes = 500.0


class FolderSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    log: Text | None = None
    state: Text | None = None
    runtime: Text | None = None


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Annotated[int, Meta(ge=1)] = FORMAT
    booth: Text | None = None
    microphone: MicrophoneSettings = field(default_factory=MicrophoneSettings)
    screening: ScreeningSettings = field(default_factory=ScreeningSettings)
    log: LogSettings = field(default_factory=LogSettings)
    recordings: RecordingSettings = field(default_factory=RecordingSettings)
    folders: FolderSettings = field(default_factory=FolderSettings)
    web: WebSettings = field(default_factory=WebSettings)
    mqtt: MqttSettings = field(default_factory=MqttSettings)


def load_settings(path: Path | None) -> Settings:
    """Read a settings file. With none, every setting has its default."""
    if path is None:
        return Settings()
    table = read_table(path, "settings")
    version = table.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise SettingsError(
            f"{path} has settings format {version}, newer than this voxbooth reads ({FORMAT}). "
            "Upgrade voxbooth."
        )
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        raise SettingsError(f"{path}: {_explain(str(error))}") from error


def read_table(path: Path, what: str) -> dict[str, Any]:
    try:
        return read_toml(path)
    except LimitError as error:
        raise SettingsError(
            f"{path} {error}, which no {what} need. Correct it, or check the path."
        ) from error
    except OSError as error:
        raise SettingsError(
            f"Cannot read the {what} {path}: {error.strerror}. "
            "Check the path, and that you may read it."
        ) from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"{path} is not valid TOML: {error}. Correct that line: text needs straight quotes, "
            "numbers a decimal point, spaces must not be non-breaking, and a key is set only once."
        ) from error


def _explain(complaint: str) -> str:
    """Put msgspec's complaint in the words of a TOML file."""
    problem, _, place = complaint.partition(" - at `$.")
    place = place.rstrip("`")
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL)
    if unknown:
        key = f"{place}.{unknown[1][:100]}".lstrip(".")
        return f"{key!r} is not a setting. {_suggest(key)}"
    return (
        f"bad value for {place!r}. {in_toml_words(problem)}. docs/settings.md says what it takes."
    )


def in_toml_words(problem: str) -> str:
    for theirs, ours in (
        (r" \| null", ""),
        ("`str`", "text in quotes"),
        ("`int`", "a whole number"),
        ("`float`", "a number"),
        ("`bool`", "true or false"),
        ("`object`", "a [section]"),
        (r"`(str \| )?array`", "a list"),
    ):
        problem = re.sub(theirs, ours, problem)
    return problem.rstrip(".")


def _suggest(key: str) -> str:
    import difflib  # Only a mistake needs it, and the service's memory is counted.

    known = _keys(Settings())
    leaf = key.rpartition(".")[2].lower()
    misplaced = [name for name in known if name.rpartition(".")[2] == leaf]
    close = misplaced or difflib.get_close_matches(key.lower(), known, n=1)
    if not close:
        return "docs/settings.md lists them."
    section, _, name = close[0].rpartition(".")
    return f"Did you mean {name!r}" + (f" under [{section}]?" if section else " at the top level?")


def _keys(section: Struct, prefix: str = "") -> list[str]:
    keys = []
    for name, value in msgspec.structs.asdict(section).items():
        keys.append(prefix + name)
        if isinstance(value, Struct):
            keys += _keys(value, f"{prefix}{name}.")
    return keys
