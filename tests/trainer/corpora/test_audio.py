import numpy as np
import pytest
import soundfile

from tests.support.audio_files import tone, write_wfdb
from voxbooth.audio.files.opening import AudioError
from voxbooth.audio.resample import resample
from voxbooth_trainer.corpora import audio
from voxbooth_trainer.corpora.audio import load_signal


def test_a_signal_is_resampled_as_the_edge_does(tmp_path):
    signal = tone(5, 44_100)
    soundfile.write(tmp_path / "a.wav", signal, 44_100, "FLOAT")
    loaded, rate_hz = load_signal(tmp_path / "a.wav")
    assert rate_hz == 44_100
    assert np.array_equal(loaded, resample(signal, 44_100))


@pytest.mark.parametrize("suffix", [".hea", ".dat"])
def test_a_published_wfdb_record_equals_its_copy_as_flac(data_dir, suffix):
    signal, rate_hz = load_signal(data_dir / "upstream" / "voiced" / f"voice002{suffix}")
    assert rate_hz == 8000
    np.testing.assert_allclose(
        signal, load_signal(data_dir / "voiced/a/voice002.flac")[0], atol=1e-4
    )


def test_a_truncated_wfdb_record_is_refused(tmp_path):
    header = write_wfdb(tmp_path / "r", tone(1, 8000), 8000)
    header.with_suffix(".dat").write_bytes(bytes(400))
    with pytest.raises(AudioError, match=r"r\.hea: The WFDB record is damaged"):
        load_signal(header)


def test_a_recording_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "MAX_MINUTES", 1 / 60)
    soundfile.write(tmp_path / "a.wav", tone(2, 8000), 8000)
    for path in (tmp_path / "a.wav", write_wfdb(tmp_path / "r", tone(2, 8000), 8000)):
        with pytest.raises(AudioError, match="Cut it"):
            load_signal(path)
