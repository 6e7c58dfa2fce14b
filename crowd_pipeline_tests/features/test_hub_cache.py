"""Models from the hub, with a server on loopback in the hub's place."""
# ruff: noqa: F811  The fixtures are imported.

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image

from crowd_pipeline import InputError
from crowd_pipeline.features import pretrained
from crowd_pipeline.settings.features import FeatureSettings
from crowd_pipeline_tests.features.test_embeddings import image_model, text_model, transformers  # noqa: F401

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def asked(transformers, monkeypatch, tmp_path):
    """The paths that the hub is asked for. It has none of them."""
    from huggingface_hub import constants, hf_api

    paths = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        yield paths
        server.shutdown()


def cache(tmp_path, folder, commit, main):
    shutil.copytree(folder, snapshot := tmp_path / "models--test--tiny" / "snapshots" / commit)
    (refs := tmp_path / "models--test--tiny" / "refs").mkdir()
    (refs / "main").write_text(main)
    return snapshot


def model(setting, name="test/tiny"):
    return pretrained.PretrainedModel(setting, name, "column", FeatureSettings())


def test_a_text_encoder_in_the_cache_or_a_folder_asks_the_hub_nothing(asked, text_model, tmp_path):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(text_model, device="cpu", local_files_only=True).save(
        str(tmp_path / "pooled"), create_model_card=False
    )
    cache(tmp_path, tmp_path / "pooled", OLD, main=OLD)
    asked.clear()
    for encoder in (model("text_encoder"), model("text_encoder", text_model)):
        assert (len(encoder.digest), encoder.texts(["red sky"]).shape, asked) == (32, (1, 16), [])


def test_a_pinned_model_keeps_its_commit_and_asks_only_for_what_is_missing(
    asked, image_model, tmp_path, monkeypatch
):
    monkeypatch.setitem(pretrained.REVISIONS, "test/tiny", OLD)
    snapshot, pictures = cache(tmp_path, image_model, OLD, main=NEW), [Image.new("RGB", (32, 32))]
    encoder = model("image_encoder")
    assert (len(encoder.digest), encoder.images(pictures).shape, asked) == (32, (1, 16), [])

    (snapshot / "model.safetensors").unlink()
    with pytest.raises(InputError, match="cannot be loaded"):
        model("image_encoder").images(pictures)
    assert f"/test/tiny/resolve/{OLD}/model.safetensors" in asked


def test_each_default_model_is_pinned():
    assert set(pretrained.DEFAULT_IMAGE_ENCODERS) == set(pretrained.REVISIONS)
