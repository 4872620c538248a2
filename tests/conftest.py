import os
import shutil

import pytest
from hypothesis import settings

import toolret_beir as tb  # Before the Hub's libraries, so that their telemetry is off.
from tests.helpers import tiny_models
from tests.helpers.hub_server import HubServer
from tests.helpers.samples import GRANITE, MIX, SMOLLM, shared
from toolret_beir.commands.train.options import TrainOptions
from toolret_beir.core.retrying import status_of
from toolret_beir.models.files import find_model
from toolret_beir.models.options import MULTILINGUAL_MODEL

settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")


def if_served(model):
    """For the two models that a mirror of the Hub may lack. Any other that cannot be fetched fails its test."""
    try:
        find_model(model)
    except tb.ToolretError as error:
        if status_of(error.__context__) not in (403, 404):
            raise
        pytest.skip(f"needs {model}, which the Hub's mirror does not serve")
    return model


@pytest.fixture(scope="session")
def multilingual():
    assert MULTILINGUAL_MODEL == GRANITE, "a mistyped name would pass for a missing model"
    return if_served(GRANITE)


@pytest.fixture(scope="session")
def smollm():
    assert TrainOptions.of("data", "out", kind="first").setting("model") == SMOLLM, (
        "a mistyped name would pass for a missing model"
    )
    return if_served(SMOLLM)


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    """An empty cache, unless one is named to speed up repeated runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "TOOLRET_BEIR_CACHE", os.environ.get("TOOLRET_BEIR_CACHE") or str(tmp_path_factory.mktemp("cache"))
        )
        yield


@pytest.fixture(scope="session")
def built_demo(tmp_path_factory, isolated_cache):
    """The mined demo. Tests that change it take `demo`."""
    folder = tmp_path_factory.mktemp("built") / "demo"
    tb.build("demo", folder)
    return folder


@pytest.fixture
def demo(built_demo, tmp_path):
    return shutil.copytree(built_demo, tmp_path / "demo")


@pytest.fixture(scope="session")
def mix(tmp_path_factory, isolated_cache):
    folder = tmp_path_factory.mktemp("real") / "mix"
    tb.convert([shared(name) for name in MIX], folder)
    return folder


@pytest.fixture(scope="session")
def toolret(tmp_path_factory, isolated_cache):
    folder = tmp_path_factory.mktemp("real") / "toolret"
    tb.convert(shared("toolret"), folder)
    return folder


@pytest.fixture(scope="session")
def tiny_embedder(tmp_path_factory):
    return tiny_models.embedder(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_reranker(tmp_path_factory):
    return tiny_models.reranker(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_chat_model(tmp_path_factory):
    return tiny_models.chat_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A loopback Hub that the real clients talk to, with empty caches."""
    with HubServer() as server:
        server.redirect_clients(monkeypatch, tmp_path / "hub-cache")
        yield server


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("toolret_beir.core.retrying.FIRST_WAIT", 0.01)
