"""A calibration file, without the twenty people."""

import msgspec

from voxbooth.model.loading import load_model
from voxbooth.site.calibration_file import FORMAT, Calibration, write_calibration
from voxbooth.site.threshold import site_threshold


def write_calibration_for(model_sha256, path, microphone="vmic"):
    """Its threshold is just under the bundled model's own, so a clear voice stays typical."""
    card = load_model().card
    threshold = site_threshold([card.threshold - n / 1000 for n in range(20)], card)
    calibration = Calibration(
        **msgspec.structs.asdict(threshold),
        format=FORMAT,
        model=model_sha256,
        microphone=microphone,
        made="2026-01-01T00:00:00.000Z",
    )
    write_calibration(calibration, path)
