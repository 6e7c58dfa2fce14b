"""Names of datasets and of pictures, as people write them."""

import unicodedata

import pytest

from crowd_pipeline.lake import name_from
from crowd_pipeline.lake.datasets.media import beside
from crowd_pipeline.lake.storage.names import is_name


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("हिंदी समीक्षाएँ", "हिंदी-समीक्षाएँ"),
        ("รีวิว", "รีวิว"),
        (unicodedata.normalize("NFD", "café noir"), "café-noir"),
        ("\N{COMBINING ACUTE ACCENT}../a/\N{COMBINING ACUTE ACCENT}b", "a-b"),
    ],
)
def test_a_name_keeps_the_marks_on_its_letters(text, name):
    assert name_from(text) == name
    assert is_name(name)


def test_a_picture_is_found_in_any_letter_case_unless_two_could_be_meant(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("p1.jpg", unicodedata.normalize("NFD", "é.png"), "a.png", "A.png"):
        (folder / name).write_text(name)
    find = beside(tmp_path / "items.csv")
    assert find("Photos\\p1.JPG").read_text() == "p1.jpg"
    assert find("photos/É.png").is_file()
    assert find("photos/A.png").read_text() == "A.png"
    assert not find("photos/a.PNG").exists()
