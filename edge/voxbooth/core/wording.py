"""Results in words, for a person at a terminal."""

from datetime import datetime

from voxbooth.core.records import REFER, RETRY, TYPICAL, Record, short_id

MEANING = {
    TYPICAL: "the voice sounds typical",
    REFER: "a clinician should hear this voice",
}
RESEARCH_NOTICE = (
    "This is a research model. Its verdicts depend on the microphone and are not for screening."
)
ADVICE = {
    "too_short": 'Take a breath and hold "aaah" for longer.',
    "too_long": "The sound went on too long for one breath. Check for a machine or music nearby.",
    "unsteady": 'Hold one steady "aaah" at a comfortable pitch.',
    "noisy": "Move closer to the microphone, or make the room quieter.",
    "clipped": "Move back from the microphone, or lower its gain.",
    "narrowband": "The sound lacks its high frequencies. Use a wideband microphone or recording.",
    "interrupted": "Audio was lost during the take. Say it again.",
    "no_vowel": 'No open "aaah" was heard. Hold one, as in "father", for two seconds or more.',
    "unreadable": "Check that this is an audio file.",
}
_MEASURES = (
    ("severity", "severity {:.0f}/100"),
    ("duration_s", "{:.1f} s"),
    ("f0_hz", "f0 {:.0f} Hz"),
    ("cpps_db", "CPPS {:.1f} dB"),
    ("hnr_db", "HNR {:.1f} dB"),
    ("snr_db", "SNR {:.0f} dB"),
)


def describe(record: Record) -> str:
    """Return one line for a record of any type."""
    if record["type"] == "event":
        return str(record["message"])
    if record["type"] == "window":
        return (
            f"  {record['t_s']:.2f} s  score {record['score']:.2f}  rolling {record['rolling']:.2f}"
        )
    if record["type"] == "recording":
        return f"{record['file']}: {_outcome(record)}"
    unsaved = "  NOT SAVED YET" if record.get("saved") is False else ""
    return f"{short_id(record['id'])} at {_when(record)}: {_outcome(record)}{unsaved}"


def _when(phonation: Record) -> str:
    """A file's take is found by its place in the file, and a visitor's by the clock."""
    if phonation.get("microphone"):
        return f"{datetime.fromisoformat(phonation['time']).astimezone():%H:%M:%S}"
    return f"{phonation['start_s']:.1f} s"


def _outcome(record: Record) -> str:
    verdict = record["verdict"]
    if verdict == RETRY:
        return f"retry ({record['reason']}). {record.get('error') or ADVICE[record['reason']]}"
    meaning = f", {MEANING[verdict]}" if verdict in MEANING else ""
    figures = [f"score {record['score']:.2f}, threshold {record['threshold']:.2f}"]
    figures += [text.format(record[key]) for key, text in _MEASURES if record.get(key) is not None]
    return f"{verdict}{meaning} ({'; '.join(figures)})"
