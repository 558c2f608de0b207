"""Which model a booth uses, and replacing it."""

from collections.abc import Callable
from pathlib import Path

from voxbooth.core.atomic import staged
from voxbooth.core.errors import VoxboothError
from voxbooth.model.loading import Model, ModelError, load_model
from voxbooth.settings.folders import beside
from voxbooth.settings.schema import Settings, SettingsError
from voxbooth.site.state_files import (
    MODE,
    MODEL,
    PREVIOUS_MODEL,
    changing,
    is_present,
    replace_file,
)


def load_screening_model(path: Path | None) -> Model:
    """Load a model that may face visitors: this file, or the bundled one."""
    model = load_model(path)
    if model.card.purpose != "screening":
        raise ModelError(
            f"{path} is a research model (recipe {model.card.recipe}), which a booth may not use. "
            "Run it with --model, or train a screening model with the recipe `booth`."
        )
    return model


def booth_model(settings: Settings, config_path: Path | None, state_dir: Path) -> Model:
    """Load the model that the settings name, else the installed one, else the bundled one."""
    if settings.screening.model:
        try:
            return load_screening_model(beside(config_path, settings.screening.model))
        except ModelError as error:
            raise SettingsError(f"{config_path}: bad 'screening.model'. {error}") from error
    return load_screening_model(state_dir / MODEL if is_present(state_dir / MODEL) else None)


def install_model(path: Path, state_dir: Path) -> Model:
    """Verify a model and make it the booth's, keeping the one before it for `rollback`."""
    load_screening_model(path)
    installed = state_dir / MODEL
    with changing(state_dir):
        content = path.read_bytes()
        model = Model(content, str(path))  # The very bytes that are installed.
        previous = installed.read_bytes() if is_present(installed) else None
        if content != previous:
            with staged(installed, content, mode=MODE):
                if previous is None:
                    (state_dir / PREVIOUS_MODEL).unlink(missing_ok=True)
                elif _is_whole(previous):
                    replace_file(state_dir / PREVIOUS_MODEL, previous)
    return model


def roll_back(state_dir: Path, on_damage: Callable[[ModelError], None] = lambda _: None) -> Model:
    """Return to the model before the installed one, or to the bundled one if none can be used."""
    installed, previous = state_dir / MODEL, state_dir / PREVIOUS_MODEL
    if not is_present(installed):
        raise VoxboothError(
            f"No model is installed in {state_dir}, so there is nothing to take back. "
            "For another booth, name its settings with --config."
        )
    earlier = None
    try:
        earlier = load_screening_model(previous) if is_present(previous) else None
    except ModelError as error:
        on_damage(error)
    model = earlier or load_screening_model(None)
    with changing(state_dir):
        if earlier:
            previous.replace(installed)
        else:
            previous.unlink(missing_ok=True)
            installed.unlink()
    return model


def _is_whole(content: bytes) -> bool:
    """A damaged model must not displace a good one that `rollback` could return to."""
    try:
        Model(content, MODEL)
    except ModelError:
        return False
    return True
