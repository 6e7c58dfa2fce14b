import io

import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError
from crowd_pipeline.features import encode_features, image_columns, item_contents
from crowd_pipeline.ingest import read_features
from crowd_pipeline.settings.features import FeatureSettings

N = 60
RNG = np.random.default_rng(0)
WORDS = ["rain", "sun", "wind", "cold", "warm", "today", "again", "never"]

KINDS = {
    "floats": (RNG.normal(size=N), "number"),
    "whole with gaps": ([None if n % 7 == 0 else n % 5 for n in range(N)], "number"),
    "padded": ([f" {n % 9}.5 " for n in range(N)], "number"),
    "mostly numbers": (["unknown" if n == 3 else f"{n % 9}e-1" for n in range(N)], "number"),
    "question marks": (["?" if n % 2 else str(n % 9) for n in range(N)], "number"),
    "infinite": ([np.inf, -np.inf, *RNG.normal(size=N - 2)], "number"),
    "booleans": ([n % 3 == 0 for n in range(N)], "number"),
    "booleans with gaps": ([True, False, None] * 20, "number"),
    "days": (pd.date_range("2024-01-01", periods=N), "date"),
    "times": (pd.date_range("2024-01-01 08:30", periods=N, freq="7h", tz="Europe/Paris"), "date"),
    "colour": (["red", "green", "NA", None] * 15, "category"),
    "country": (["New Zealand", "South Africa", "Peru"] * 20, "category"),
    "review": ([" ".join(RNG.choice(WORDS, 6)) for _ in range(N)], "text"),
    "codes": ([f"{n} {n % 7} {n % 5} 4 1" for n in range(N)], "text"),
    "title": ([f"shirt {n}" for n in range(N)], "text"),
    "chinese": (["今天天气" + chr(0x4E00 + n) for n in range(N)], "text"),
    "photo": ([f"my photos/{n}.JPG" for n in range(N)], "image"),
    "link": ([f"https://example.invalid/{n}.png?size=2" for n in range(N)], "image"),
    "blank": ([None] * N, "unused: empty"),
    "spaces": ([" "] * N, "unused: empty"),
    "same": ([3.5] * N, "unused: constant"),
    "same word": (["train"] * N, "unused: constant"),
    "row": (np.arange(N), "unused: an identifier"),
    "order_id": (np.arange(N) * 7919, "unused: an identifier"),
    "code": ([f"A{n * 31:05}" for n in range(N)], "unused: an identifier"),
    "True Label": (["cat", "dog"] * 30, "unused: named as the truth"),
    "price": (np.arange(N) * 7919, "number"),
}
FRAME = pd.DataFrame({"item": range(N), **{name: values for name, (values, _) in KINDS.items()}})


def encode(frame, **settings):
    return encode_features(frame, FeatureSettings(**settings))


def test_every_kind_of_column_is_recognised():
    features = encode(FRAME)
    assert features.columns == {name: kind for name, (_, kind) in KINDS.items()}
    assert np.isfinite(features.dense()).all()


@pytest.mark.parametrize(
    "options", [{}, {"dtype": str, "keep_default_na": False}, {"dtype_backend": "pyarrow"}]
)
def test_the_reader_and_the_row_order_change_nothing(options):
    saved = FRAME.sample(frac=1, random_state=1).to_csv(index=False)
    features, expected = encode(pd.read_csv(io.StringIO(saved), **options)), encode(FRAME)
    assert features.columns == expected.columns
    assert features.items.equals(expected.items)
    np.testing.assert_array_equal(features.dense(), expected.dense())


@pytest.mark.parametrize(
    "cells",
    [
        ["$1,200.50", "$3", "-$40.25", "-"],
        ["1.200,5 €", "3 €", "\u221240,25 €", "#DIV/0!"],
        ["1\u00a0200,5", "3", "-40,25", ""],
        ["1200.5", "3", "-40.25", "n/a"],
        ["1.200,500", "3", "-40,250", "."],
        ["1200.5%", "3%", "-40.25%", "inf"],
    ],
)
def test_formatted_numbers_are_numbers(cells):
    typed, plain = (
        encode(pd.DataFrame({"item": range(4), "x": x})) for x in (cells, [1200.5, 3, -40.25, None])
    )
    np.testing.assert_array_equal(typed.dense(), plain.dense())


def test_our_reader_and_pandas_agree(tmp_path):
    FRAME.drop(columns="mostly numbers").to_csv(tmp_path / "features.csv", index=False)
    ours, theirs = (encode(read(tmp_path / "features.csv")) for read in (read_features, pd.read_csv))
    np.testing.assert_array_equal(ours.dense(), theirs.dense())


def test_a_column_called_text_is_text_however_short():
    frame = pd.DataFrame({"item": range(6), "Text": ["blue cap", "red cap"] * 3})
    assert item_contents(frame)["text"].equals(frame["Text"])


def test_a_declared_category_of_digits_is_one_hot():
    features = encode(pd.DataFrame({"item": range(9), "ward": pd.Categorical([1, 2, 3] * 3)}))
    assert features.columns == {"ward": "category"}
    assert features.dense().shape == (9, 3)


def test_a_column_of_vectors_is_an_embedding():
    frame = pd.DataFrame(
        {"item": list("abc"), "e": [[1, 0], None, np.array([0, 1])], "tags": [["x"], [], ["y"]]}
    )
    features = encode(frame)
    (block,) = features.blocks
    assert (block.kind, block.present.tolist()) == ("embedding", [True, False, True])
    np.testing.assert_allclose(block.values, [[1, -1], [0, 0], [-1, 1]])
    assert features.columns["tags"].startswith("unused")


def test_a_column_can_be_left_out():
    features = encode(FRAME[["item", "floats", "colour"]], ignore_columns=("colour",))
    assert features.dense().shape == (N, 1)


def test_a_misspelt_column_to_leave_out_is_refused():
    with pytest.raises(InputError, match=r"'color'.*'colour'"):
        encode(FRAME[["item", "floats", "colour"]], ignore_columns=("color",))


def test_a_repeated_row_counts_once():
    np.testing.assert_array_equal(encode(pd.concat([FRAME, FRAME[:9]])).dense(), encode(FRAME).dense())


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"item": ["a", "a"], "x": [1, 2]}), "different rows for the same item: 'a'"),
        (pd.DataFrame({"item": ["a", None], "x": [1, 2]}), "no item in 1 of"),
        (pd.DataFrame({"id": ["a"], "x": [1]}), "no column 'item'"),
    ],
)
def test_a_table_that_does_not_name_its_items_is_refused(frame, message):
    with pytest.raises(InputError, match=message):
        encode(frame)


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_tiny_tables_are_encoded(rows):
    dense = encode(FRAME[:rows]).dense()
    assert len(dense) == rows
    assert np.isfinite(dense).all()


def test_texts_and_images_are_found_without_encoding():
    assert image_columns(FRAME) == ["photo", "link"]
    first = item_contents(FRAME).iloc[0]
    assert first.tolist() == ["0", f"{FRAME['review'][0]}\n0 0 0 4 1\nshirt 0\n今天天气一", "my photos/0.JPG"]
