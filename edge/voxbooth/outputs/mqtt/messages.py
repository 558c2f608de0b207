"""A booth's topics, its health message, and how Home Assistant discovers both."""

from hashlib import sha256
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import quote

from voxbooth.core.records import REFER, RETRY, TYPICAL, Record
from voxbooth.core.snapshot import Snapshot, audio_age_s, hears

FORMAT = 1
HEALTH_S = 30.0


class Topics(NamedTuple):
    status: str
    health: str
    phonation: str

    @classmethod
    def of(cls, prefix: str, booth: str) -> "Topics":
        # Quoted, so that a name with / + or # stays one level and is no wildcard.
        return cls(*(f"{prefix}/{quote(booth, safe='')}/{leaf}" for leaf in cls._fields))


def health(snapshot: Snapshot) -> Record:
    age_s, floor_dbfs = audio_age_s(snapshot), snapshot.noise_floor_dbfs
    verdicts = {f"phonations_{verdict}": 0 for verdict in (TYPICAL, REFER, RETRY)}
    return {
        "format": FORMAT,
        "booth": snapshot.booth,
        "run": snapshot.run,
        "hearing": hears(snapshot),
        "last_audio_age_s": None if age_s is None else round(age_s, 1),
        "noise_floor_dbfs": None if floor_dbfs is None else round(floor_dbfs, 1),
        "microphone": snapshot.microphone,
        "model": snapshot.model,
        # That this message arrives shows that MQTT's own fault is about to clear.
        "faults": {name: text for name, text in snapshot.faults.items() if name != "mqtt"},
        "counters": verdicts | snapshot.counters,
    }


def discovery(booth: str, topics: Topics) -> dict[str, Record]:
    """Return Home Assistant's configuration messages by topic."""
    # Its ids allow few characters, and two booths' names may differ only in others.
    node = f"voxbooth_{sha256(topics.status.encode()).hexdigest()[:12]}"
    device = {"identifiers": [node], "name": booth, "model": "voxbooth"}
    device["sw_version"] = version("voxbooth")
    health: Record = {"state_topic": topics.health, "expire_after": int(4 * HEALTH_S)}
    problem = health | {"device_class": "problem"}
    level = health | {"unit_of_measurement": "dBFS", "state_class": "measurement"}
    count = health | {"state_class": "total_increasing"}
    take: Record = {"state_topic": topics.phonation}
    entities: list[tuple[str, str, str, Record]] = [
        ("binary_sensor", "Deaf", "'OFF' if value_json.hearing else 'ON'", problem),
        ("binary_sensor", "Fault", "'ON' if value_json.faults else 'OFF'", problem),
        ("sensor", "Noise floor", "value_json.noise_floor_dbfs", level),
        ("sensor", "Last verdict", "value_json.verdict", take),
        ("sensor", "Last score", "value_json.score", take | {"state_class": "measurement"}),
        *(
            ("sensor", f"Takes {verdict}", f"value_json.counters.phonations_{verdict}", count)
            for verdict in (TYPICAL, REFER, RETRY)
        ),
    ]
    messages = {}
    for component, name, value, more in entities:
        key = name.lower().replace(" ", "_")
        messages[f"homeassistant/{component}/{node}/{key}/config"] = {
            "name": name,
            "unique_id": f"{node}_{key}",
            "value_template": f"{{{{ {value} }}}}",
            "availability_topic": topics.status,
            "device": device,
            **more,
        }
    return messages
