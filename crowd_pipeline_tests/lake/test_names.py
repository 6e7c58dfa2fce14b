"""Names of datasets and of pictures, as people write them."""

import unicodedata

import pytest

from crowd_pipeline import InputError
from crowd_pipeline.campaign import Campaign, JobSpec
from crowd_pipeline.lake import dataset_names, name_from
from crowd_pipeline.lake.datasets.media import beside
from crowd_pipeline.lake.storage.names import is_name
from crowd_pipeline_tests.lakes import command, csv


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


@pytest.mark.parametrize(
    ("text", "name"),
    [("con", "con-data"), ("NUL.v2", "NUL-data.v2"), ("com1", "com1-data"), ("cons", "cons")],
)
def test_a_name_that_windows_reserves_is_adapted(text, name):
    assert name_from(text) == name


def test_a_reserved_name_is_refused_for_what_is_new_and_opens_what_is_stored(lake, tmp_path):
    votes, quick = csv(tmp_path / "con.csv", "a,ann,x", "b,ann,y"), ("--method=majority", "--save")
    assert "Windows" in command(lake, "run", votes, "--name=aux", *quick, status=1)
    assert "con-data (observed)" in command(lake, "run", votes, *quick)
    assert "Windows" in command(lake, "rename", "con-data", "Lpt1", status=1)
    for job in ("nul", "ends."):
        with pytest.raises(InputError, match="Windows"):
            Campaign(lake).plan(JobSpec(dataset="con-data", name=job))

    lake.raw("con-data").rename(lake.raw("con"))
    assert "con (observed)" in command(lake, "run", votes)
    assert dataset_names(lake) == ["con"]
