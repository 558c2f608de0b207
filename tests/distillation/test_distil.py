"""`make test-distil`: it needs torch, and downloads a small teacher from Hugging Face."""

import re

import numpy as np

from tests.support.made_up_corpus import read_rows, run_trainer, write_rows
from voxbooth.audio.synthetic import clear_voice, hoarse_voice
from voxbooth.core.clock import RATE_HZ
from voxbooth.features.frames import frame_table
from voxbooth_trainer.judge.network import VOICE, load_encoder


def test_a_short_distillation_gives_an_encoder_that_has_begun_to_learn(data_dir, tmp_path):
    manifest = write_rows(tmp_path / "voices.csv", read_rows(data_dir / "svd" / "visits.csv")[::6])
    output, teacher = tmp_path / "encoder.onnx", ("--teacher", "openai/whisper-tiny", "--blocks", 1)
    result = run_trainer("distil", manifest, "-o", output, *teacher, "--lessons", 40, "--passes", 5)
    assert result.exit_code == 0, result.output
    shares = [int(share) for share in re.findall(r"(-?\d+)%", result.output)]
    assert len(shares) >= 2
    assert min(shares) > 10
    encoder = load_encoder(output)
    assert sum(np.prod(constant.dims) for constant in encoder.graph.initializer) < 1e6
    voices = clear_voice(1, RATE_HZ), clear_voice(1, RATE_HZ, seed=1), hoarse_voice(1, RATE_HZ)
    clear, again, hoarse = (encoder.describe(at, frame_table(at))[VOICE] for at in voices)
    assert np.linalg.norm(clear - again) < np.linalg.norm(clear - hoarse) / 2


def test_an_unsuitable_teacher_is_refused(data_dir, tmp_path):
    manifest = write_rows(tmp_path / "voices.csv", read_rows(data_dir / "svd" / "visits.csv")[::12])
    teacher = "--teacher", "openai/whisper-tiny", "--blocks", 9
    result = run_trainer("distil", manifest, "-o", tmp_path / "encoder.onnx", *teacher)
    assert (result.exit_code, "at least 9 blocks" in result.output) == (1, True)
