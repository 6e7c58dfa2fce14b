import pytest

from crowd_pipeline_tests.lakes import command, contents, crowd


@pytest.mark.parametrize(
    "line",
    [
        "replay pets/annotations.csv --budget 1 --out pets/annotations.csv",
        "replay pets/annotations.csv --budget 1 --truth pets/truth.csv --out pets/truth.csv",
        "replay pets --budget 1 --out pets/features.csv",
        "run pets --out pets/annotations.csv",
        "run pets --set-aside pets/truth.csv",
    ],
)
def test_no_output_takes_the_place_of_an_input(lake, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    before = contents(folder := crowd().save(tmp_path / "pets"))
    assert "would overwrite" in command(lake, *line.split(), status=1)
    assert contents(folder) == before
