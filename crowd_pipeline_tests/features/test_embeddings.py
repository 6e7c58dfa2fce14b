import io
import json
import shutil
import socket
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

from crowd_pipeline import CrowdPipelineError, InputError
from crowd_pipeline.features import embed, encode_features, encoder_digests
from crowd_pipeline.features.cache import HomeCache
from crowd_pipeline.features.images import decode
from crowd_pipeline.features.pretrained import PretrainedModel
from crowd_pipeline.lake import import_frames, refresh, remove_dataset, rename_dataset, revising
from crowd_pipeline.lake.storage.table_files import Embeddings
from crowd_pipeline.pipeline.stages.item_features import encoder_of, features_of, item_features
from crowd_pipeline.progress import silent
from crowd_pipeline.settings.features import FeatureSettings

SIZE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TEXTS = pd.DataFrame({"item": list("abcd"), "text": ["red sky", "red sky", None, "blue sky " * 400]})


class MemoryCache:
    def __init__(self):
        self.tables = {}

    def read(self, encoder):
        return pa.concat_tables(self.tables[encoder]) if encoder in self.tables else None

    def append(self, encoder, rows):
        self.tables.setdefault(encoder, []).append(rows)


@pytest.fixture(autouse=True)
def home_cache(tmp_path, monkeypatch):
    """Keeps the tests out of the user's own cache."""
    monkeypatch.setattr(HomeCache, "_folder", lambda self, encoder: tmp_path)


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers", reason="needs the embeddings extra")


@pytest.fixture(scope="module")
def image_model(transformers, tmp_path_factory):
    """A classifier, whose checkpoint has no pooling layer."""
    folder = tmp_path_factory.mktemp("vit")
    transformers.set_seed(0)
    config = transformers.ViTConfig(image_size=32, patch_size=16, **SIZE)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    processor = {"image_processor_type": "ViTImageProcessor", "size": 32}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return str(folder)


@pytest.fixture(scope="module")
def text_model(transformers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "blue", "sky"]
    transformers.set_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=32, **SIZE)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))
    return str(folder)


@pytest.fixture
def pictures(tmp_path):
    colours = {"red": "#f00", "rose": "#e11", "blue": "#00f", "navy": "#11d"}
    for name, colour in colours.items():
        Image.new("RGB", (40, 30), colour).save(tmp_path / f"{name}.png")
    return pd.DataFrame({"item": range(4), "photo": [str(tmp_path / f"{name}.png") for name in colours]})


def text_vectors(model, *texts, cache=None):
    encoder = PretrainedModel("text_encoder", str(model), "text", FeatureSettings())
    return embed.embed_texts(pa.array(texts), encoder, cache or MemoryCache(), silent)


def saved(image, **options):
    file = io.BytesIO()
    image.save(file, **{"format": "PNG", **options})
    return file.getvalue()


def test_like_pictures_get_like_vectors_every_time(pictures, image_model):
    first, second = (
        encode_features(pictures, FeatureSettings(image_encoder=image_model), cache=MemoryCache()).dense()
        for _ in "12"
    )
    np.testing.assert_array_equal(first, second)
    close = first @ first.T
    assert min(close[0, 1], close[2, 3]) > 0 > close[:2, 2:].max()


def vectors(features):
    return np.hstack([block.values for block in features.blocks if block.kind == "embedding"])


def test_new_items_get_the_fitted_models_vectors(pictures, image_model, text_model, tmp_path):
    folder = shutil.copytree(image_model, tmp_path / "model")
    frame = pictures.assign(text=["red sky", "red", "blue sky", "blue"])
    table = item_features(frame, FeatureSettings(image_encoder=str(folder), text_encoder=text_model))
    expected = vectors(features_of(table))
    np.testing.assert_array_equal(vectors(encoder_of(table).transform(frame[2:3])), expected[2:3])

    bare = encoder_of(table).transform(frame[:1].assign(text=None, photo="gone.png"))
    np.testing.assert_array_equal(vectors(bare), np.zeros_like(expected[:1]))
    assert bare.unread_images == {"gone.png": "missing"}

    (folder / "notes.txt").write_text("retrained")
    table.memo.clear()
    with pytest.raises(InputError, match="has changed since"):
        encoder_of(table).transform(frame)


def test_each_default_encoder_gives_a_block(pictures, image_model, tmp_path, monkeypatch):
    other = str(shutil.copytree(image_model, tmp_path / "other"))
    monkeypatch.setattr("crowd_pipeline.features.encode.DEFAULT_IMAGE_ENCODERS", (image_model, other))
    assert len({block.name for block in encode_features(pictures, FeatureSettings()).blocks}) == 2
    assert len(encode_features(pictures, FeatureSettings(image_encoder=other)).blocks) == 1


def test_a_bad_image_costs_only_its_item_and_nothing_is_fetched(pictures, image_model, tmp_path):
    (tmp_path / "cut.png").write_bytes((tmp_path / "red.png").read_bytes()[:50])
    (tmp_path / "empty.png").touch()
    Image.new("L", (1, 3000)).save(tmp_path / "strip.png")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        more = [tmp_path / name for name in ("strip.png", "cut.png", "empty.png", "gone.png")]
        paths = [*pictures["photo"], *more, f"http://127.0.0.1:{server.getsockname()[1]}/a.png", None]
        frame = pd.DataFrame({"item": range(10), "photo": paths})
        table = item_features(frame, FeatureSettings(image_encoder=image_model))
        with pytest.raises(BlockingIOError):
            server.accept()
    assert features_of(table).present.tolist() == [True] * 5 + [False] * 5
    assert table.facts["unread_images"] == {"broken": 2, "missing": 1, "remote": 1}
    assert table.parts["unread_images"]["problem"].to_pylist() == ["broken", "broken", "missing", "remote"]
    assert len(table.facts["warnings"]) == 3


def test_the_cache_goes_by_content(pictures, image_model, tmp_path):
    cache, steps = MemoryCache(), []

    def run(frame, model=image_model):
        steps.clear()
        settings = FeatureSettings(image_encoder=model)
        features = encode_features(frame, settings, cache=cache, progress=lambda *step: steps.append(step))
        return features.dense(), max(
            (total for task, _, total in steps if task == "Encoding images"), default=0
        )

    first, encoded = run(pictures)
    assert encoded == 4
    (tmp_path / "red.png").rename(tmp_path / "moved.png")
    pictures.loc[0, "photo"] = str(tmp_path / "moved.png")
    again, encoded = run(pictures, str(shutil.copytree(image_model, tmp_path / "model")))
    assert encoded == 0
    np.testing.assert_array_equal(again, first)

    Image.new("RGB", (40, 30), "green").save(tmp_path / "moved.png")
    assert run(pictures)[1] == 1
    (tmp_path / "model" / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": 32, "image_std": 1}'
    )
    assert run(pictures, str(tmp_path / "model"))[1] == 4


def test_a_call_without_a_lake_has_a_cache_too(text_model):
    first, second = [], []
    for steps in (first, second):
        encode_features(
            TEXTS, FeatureSettings(text_encoder=text_model), progress=lambda *step, to=steps: to.append(step)
        )
    assert (first, second) == ([("Encoding texts", 0, 2), ("Encoding texts", 2, 2)], [])


def test_a_stopped_run_keeps_its_work(pictures, image_model, monkeypatch):
    monkeypatch.setattr(embed, "BATCH", 1)
    monkeypatch.setattr(embed, "SAVE_EVERY", 2)
    cache = MemoryCache()

    def stop(task, done, total):
        if (task, done) == ("Encoding images", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        encode_features(pictures, FeatureSettings(image_encoder=image_model), cache=cache, progress=stop)
    assert [len(cache.read(encoder)) for encoder in cache.tables] == [2]


def test_a_text_encoder_adds_a_block_beside_the_words(text_model):
    words, vectors = encode_features(TEXTS, FeatureSettings(text_encoder=text_model)).blocks
    assert (words.kind, vectors.kind, vectors.values.shape) == ("words", "embedding", (4, 16))
    assert vectors.present.tolist() == [True, True, False, True]
    np.testing.assert_array_equal(vectors.values[0], vectors.values[1])


def test_padding_does_not_move_a_text(text_model):
    def vector(*texts):
        return text_vectors(text_model, *texts)[0]

    assert vector("red") @ vector("red", "blue sky " * 9) > 0.999


@pytest.fixture
def pooled_model(text_model, tmp_path):
    """A folder that sentence-transformers wrote, with mean pooling."""
    library = pytest.importorskip("sentence_transformers")
    library.SentenceTransformer(text_model, device="cpu").save(str(tmp_path / "pooled"))
    return tmp_path / "pooled"


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"embedding_dimension": 16, "pooling_mode": "cls"}, lambda tokens: tokens[0]),
        ({"embedding_dimension": 16, "pooling_mode": "max"}, lambda tokens: tokens.max(axis=0)),
        (
            {
                "word_embedding_dimension": 16,
                "pooling_mode_cls_token": True,
                "pooling_mode_mean_tokens": False,
            },
            lambda tokens: tokens[0],
        ),
    ],
)
def test_a_changed_pooling_file_is_followed(transformers, pooled_model, pooling, pool):
    cache, settings = MemoryCache(), FeatureSettings(text_encoder=str(pooled_model))
    inputs = transformers.AutoTokenizer.from_pretrained(pooled_model)("red sky", return_tensors="pt")
    tokens = transformers.AutoModel.from_pretrained(pooled_model)(**inputs)[0][0].detach().numpy()

    def is_pooled_as(expected):
        (vector,) = text_vectors(pooled_model, "red sky", cache=cache)
        return vector @ expected / np.linalg.norm(expected) > 0.999

    before = encoder_digests(settings)
    assert is_pooled_as(tokens.mean(axis=0))
    (pooled_model / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    assert is_pooled_as(pool(tokens))
    assert encoder_digests(settings) != before


def test_the_digest_of_a_folder_follows_its_weights_and_not_its_place(transformers, text_model, tmp_path):
    copy = shutil.copytree(text_model, tmp_path / "copy")
    (copy / "checkpoint-500").mkdir()
    (copy / "checkpoint-500" / "optimizer.pt").write_bytes(b"0")
    settings = FeatureSettings(text_encoder=str(copy))
    before = encoder_digests(settings)
    assert before == encoder_digests(FeatureSettings(image_encoder=text_model)) != []
    transformers.set_seed(1)
    transformers.BertModel(transformers.BertConfig.from_pretrained(copy)).save_pretrained(copy)
    assert encoder_digests(settings) != before
    assert encoder_digests(FeatureSettings(text_encoder="someone/model")) == []


def test_the_device_setting_reaches_both_encoders(pictures, text_model, image_model, monkeypatch):
    import torch

    for frame, encoder in ((TEXTS, {"text_encoder": text_model}), (pictures, {"image_encoder": image_model})):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        with pytest.raises(InputError, match="finds no CUDA"):
            encode_features(frame, FeatureSettings(device="cuda", **encoder), cache=MemoryCache())
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        blocks = encode_features(frame, FeatureSettings(device="cpu", **encoder), cache=MemoryCache()).blocks
        assert blocks[-1].kind == "embedding"


def test_an_encoder_that_cannot_be_used_is_named(pictures, text_model, image_model, tmp_path):
    for model in (str(tmp_path), str(tmp_path / "no" / "such"), text_model):
        with pytest.raises(InputError, match="Set image_encoder to"):
            encode_features(pictures, FeatureSettings(image_encoder=model))
    with pytest.raises(InputError, match="Set text_encoder to"):
        encode_features(TEXTS, FeatureSettings(text_encoder=image_model))


def test_without_the_extra_the_message_names_it(pictures, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(CrowdPipelineError, match=r"`embeddings` extra.*ignore_columns=photo"):
        encode_features(pictures, FeatureSettings())
    assert not encode_features(pictures, FeatureSettings(ignore_columns=("photo",))).blocks
    assert encode_features(TEXTS, FeatureSettings()).blocks


def test_pictures_are_decoded_as_people_see_them():
    assert decode(saved(Image.new("RGBA", (4, 4))), 64).getpixel((0, 0)) == (255, 255, 255)
    deep = Image.fromarray(np.array([[1000, 2000, 3000]], dtype=np.uint16))
    assert np.asarray(decode(saved(deep), 64))[0, :, 0].tolist() == [0, 127, 255]
    turned = Image.Exif()
    turned[0x0112] = 6
    assert decode(saved(Image.new("CMYK", (400, 200)), format="JPEG", exif=turned), 64).size == (32, 64)


def test_a_datasets_vectors_follow_its_name_and_go_with_it(lake, text_model):
    votes = pd.DataFrame({"item": [0, 1, 2, 3], "worker": "ann", "label": list("abab")})
    texts = pd.DataFrame({"item": range(4), "text": ["red sky", "blue sky", "red", "blue"]})
    for name in ("skies", "kept"):
        import_frames(lake, name, source="tests", votes=votes, features=texts)
        with revising(lake, name) as revision:
            revision.configure(settings={"text_encoder": text_model, "epochs": 2})
            revision.commit()
        refresh(lake, name)
    Embeddings(lake).append("0abc", pa.table({"key": [b"from a study, or version 0.1"]}))
    kept = list(lake.embeddings("kept").rglob("*.parquet"))

    rename_dataset(lake, "skies", "clouds")
    assert len(list(lake.embeddings("clouds").rglob("*.parquet"))) == len(kept) == 1
    remove_dataset(lake, "clouds")
    assert list(lake.cache.rglob("*.parquet")) == kept
