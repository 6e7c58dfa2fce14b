import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from crowd_pipeline import InputError
from crowd_pipeline.archives import from_bytes, to_bytes
from crowd_pipeline.features import FeatureEncoder, encode_features
from crowd_pipeline.pipeline.stages.item_features import encoder_of, features_of, item_features
from crowd_pipeline.settings.features import FeatureSettings

N = 200
RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=N)
FRAME = pd.DataFrame(
    {
        "item": [f"{n:03}" for n in range(N)],
        "size": np.where(RNG.random(N) < 0.2, np.nan, RNG.normal(size=N)),
        "income": RNG.lognormal(0, 3, N),
        "euros": ["1.200", "1,200", "3,5", "2.500,25"] * 50,
        "new": ["true", "FALSE", None, "false"] * 50,
        "day": DAYS.strftime("%d/%m/%Y"),
        "wait": pd.to_timedelta(RNG.integers(9, size=N), "h"),
        "ward": ["1", "2", "east", None] * 50,
        "shop": [f"s{n % 80}" for n in range(N)],
        "text": [" ".join(RNG.choice(["rain", "raining", "sun", "猫", "wind"], n % 6)) for n in range(N)],
        "vector": [None if n % 9 == 0 else RNG.normal(3, 2, 4) for n in range(N)],
        "same": 1,
    }
)


@pytest.fixture(scope="module")
def fitted():
    return encode_features(FRAME, FeatureSettings())


@pytest.fixture(scope="module")
def encoder(fitted):
    return from_bytes(to_bytes(fitted.encoder), FeatureEncoder)


def assert_same(features, expected):
    assert features.items.equals(expected.items)
    assert [block.name for block in features.blocks] == ["table", "words", "vector:vector"]
    for ours, theirs in zip(features.blocks, expected.blocks, strict=True):
        np.testing.assert_array_equal(ours.present, theirs.present)
        np.testing.assert_array_equal(*(sparse.csr_array(each.values).toarray() for each in (ours, theirs)))


def encode(**columns):
    return encode_features(table(**columns), FeatureSettings())


def table(**columns):
    return pd.DataFrame(columns).rename_axis("item").reset_index()


def test_the_fitted_table_gets_its_own_blocks(fitted, encoder):
    assert_same(encoder.transform(FRAME.sample(frac=1, random_state=0)), fitted)


@pytest.mark.parametrize("rows", [[], *([n] for n in range(7)), [1, 3, 40], [2, 6, 130]])
def test_an_item_does_not_depend_on_its_batch(fitted, encoder, rows):
    batch = FRAME.iloc[rows]
    names = [block.name for block in fitted.blocks]
    assert_same(encoder.transform(batch), fitted.aligned(pd.Index(batch["item"]), names))


def test_the_types_that_a_reader_guesses_change_nothing(encoder):
    batch = FRAME.iloc[[1, 3]].assign(euros=1.2)
    saved = batch.drop(columns="vector").to_csv(index=False)
    for options in ({"dtype": {"item": str}}, {"dtype": str}):
        read = pd.read_csv(io.StringIO(saved), **options).assign(vector=batch["vector"].tolist())
        np.testing.assert_allclose(
            encoder.transform(read).dense(), encoder.transform(batch).dense(), atol=1e-6
        )


def test_unknown_levels_and_words_set_nothing():
    fitted = encode(colour=["red", "blue"] * 3, text=["wool socks", "rain jacket"] * 3)
    marks, words = fitted.encoder.transform(table(colour=["teal"] * 2, text=["zebra", "wool zebra"])).blocks
    assert marks.values.tolist() == [[-0.5, -0.5]] * 2
    np.testing.assert_allclose(words.values.power(2).sum(axis=1), [0, 1], atol=1e-6)


def test_a_new_number_is_scored_on_the_fitted_scale():
    features = encode(x=[10, 30]).encoder.transform(table(x=["$25", "2,5", "1e308", None, "unknown"]))
    assert features.dense().ravel().tolist() == [0.5, -1.75, 6, 0, 0]
    assert features.present.tolist() == [True, True, True, False, False]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %B %Y", "%b %d, %Y", "%Y/%m/%d"])
@pytest.mark.parametrize("days", [DAYS, DAYS[DAYS.day > 12]], ids=["all", "late in the month"])
def test_a_date_is_read_as_in_the_fitted_table(form, days):
    fitted, typed, new = encode(day=days.strftime(form)), encode(day=days), DAYS[[3]]
    assert fitted.columns == {"day": "date"}
    np.testing.assert_array_equal(fitted.dense(), typed.dense())
    np.testing.assert_array_equal(
        fitted.encoder.transform(table(day=new.strftime(form))).dense(),
        typed.encoder.transform(table(day=new)).dense(),
    )


def test_a_date_whose_order_was_never_shown_is_refused():
    with pytest.raises(InputError, match="'02/04/2024' could have the day or the month first"):
        encode(day=DAYS).encoder.transform(table(day=["02/04/2024"]))


def test_only_the_columns_that_were_used_are_needed(fitted, encoder):
    assert_same(encoder.transform(FRAME.drop(columns="same").assign(extra="x").iloc[:, ::-1]), fitted)
    with pytest.raises(InputError, match=r"lack columns .*'size', 'text'"):
        encoder.transform(FRAME.drop(columns=["text", "size"]))


@pytest.mark.parametrize(("vector", "message"), [([1, 2], "have 2 numbers each, but had 4"), ("a", "lists")])
def test_other_vectors_are_refused(encoder, vector, message):
    with pytest.raises(InputError, match=message):
        encoder.transform(FRAME[:1].assign(vector=[vector]))


def test_the_stage_keeps_the_encoder(fitted):
    stored = item_features(FRAME, FeatureSettings())
    assert stored.parts == item_features(FRAME[::-1], FeatureSettings()).parts
    assert_same(features_of(stored), fitted)
    assert_same(encoder_of(stored).transform(FRAME), fitted)
    assert encoder_of(item_features(None, FeatureSettings())) is None
