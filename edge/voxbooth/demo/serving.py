"""Running the real monitor and its pages on the demo's hall, in a folder that is then deleted."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from voxbooth.audio.files.decoded import Coding, Decoded
from voxbooth.audio.files.opening import AudioFile
from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth.demo.hall import Hall
from voxbooth.demo.term import write_term
from voxbooth.model.loading import load_model
from voxbooth.monitor.invocation import Invocation
from voxbooth.monitor.life import Monitor
from voxbooth.settings.loopback import is_loopback
from voxbooth.settings.outputs import split_listen
from voxbooth.site.staff_token import new_token, store_token

# A synthetic voice cannot read, so the sentence is not asked for.
_SETTINGS = """\
booth = "demo"
[screening]
tasks = "vowel,questions"
[folders]
state = "state"
runtime = "run"
[web]
"""


def serve_demo(listen: str, tell: Callable[[str], None], **options: Any) -> None:
    """Serve until a signal says to stop. `options` are the monitor's."""
    with tempfile.TemporaryDirectory(prefix="voxbooth-demo-") as name:
        folder, settings_text = Path(name), _SETTINGS
        if not is_loopback(split_listen(listen)[0]):
            store_token(folder / "token", token := new_token())
            settings_text += 'token_file = "token"\n'
            tell(f"Other computers can reach this demo, so its pages ask for a token: {token}")
        (folder / "demo.toml").write_text(settings_text)
        invocation = Invocation(
            config_path=folder / "demo.toml",
            input="-",
            log_dir=folder / "log",
            listen=listen,
            **options,
        )
        settings = invocation.settings()
        monitor = Monitor(invocation, settings)
        write_term(folder / "log", settings, load_model(invocation.model_path))
        monitor.booth.demo = hall = Hall(monitor.booth.reception)

        def sound() -> Iterator[Floats]:
            pages = monitor.booth.pages  # They are up by the time that sound is asked for.
            tell(f"Open {pages and pages.address} in a browser.")
            yield from hall.blocks()

        monitor.play(AudioFile("The demo's hall", Decoded(RATE_HZ, sound(), Coding("pcm_f32le"))))
