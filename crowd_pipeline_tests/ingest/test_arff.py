import pytest

from crowd_pipeline.ingest.tables.arff import read_arff

HEADER = "@relation r\n@attribute x numeric\n@attribute town string\n@attribute class {oak, elm} % {trees}\n"


@pytest.mark.parametrize(
    "rows",
    [
        "@data\n1,New York,oak\n0,'50% {2}',elm",
        "@data\n1\t'New York'\toak\n0\t'50% {2}'\telm",
        "@data\n1 'New York', oak\n0  '50% {2}' elm",
        "@data % two rows\n1,'New York',oak % it's {3}\n0,'50% {2}',elm",
        "@data\n1,'New York',oak,{5}\n0,'50% {2}',elm {0.5} % light",
        "@data\n{0 1, 1 'New York'}, {5}\n{1 '50% {2}', 2 elm}",
    ],
)
def test_every_way_to_write_rows_gives_the_same_table(save, rows):
    _, values, classes = read_arff(save(HEADER + rows, "a.arff"))
    frame = values.join(classes)
    assert frame.to_dict("list") == {"x": [1, 0], "town": ["New York", "50% {2}"], "class": ["oak", "elm"]}
