import pytest

from tests.support.made_up_corpus import write_corpus
from voxbooth_trainer.corpora.manifest import read_manifests


@pytest.fixture(scope="session", autouse=True)
def private_feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def made_up_manifest(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("voices"))


@pytest.fixture(scope="session")
def made_up_entries(made_up_manifest):
    return read_manifests([made_up_manifest])
