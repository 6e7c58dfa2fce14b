import json
from pathlib import Path

import pytest

from crowd_pipeline import InputError, read_annotations, read_features
from crowd_pipeline.ingest import read_classes, read_export, read_labelled_table
from crowd_pipeline_tests.ingest.support import as_csv
from crowd_pipeline_tests.lakes import command


def votes(labels):
    labels = labels.split(",")
    return as_csv(["item", "worker", "label"], *([n, "w", label] for n, label in enumerate(labels)))


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        *(("cp1252", labels) for labels in ("rød,blå", "naïve,£5", "já,það", "½ cup,25°C,don\u2019t")),
        ("cp1252", "très bien,mauvais"),
        ("cp1252", "don\u2019t know,yes"),
        ("cp1252", "Björk,Renée,François,Núñez"),
        ("cp1250", "żółw,łoś"),
        ("cp1250", "kočka,kůň,špatný"),
        ("cp1250", "jó,rossz,közepes,kitűnő"),
        ("cp1254", "yanl\u0131ş,doğru,tarafs\u0131z"),
        ("mac_roman", "négatif,positif,très élevé"),
        ("cp1251", "да,нет"),
        ("cp1251", "кошка,собака,птица"),
        ("cp1253", "γάτα,σκύλος,πουλί"),
        ("cp1255", "חתול,כלב,ציפור"),
        ("cp874", "แมว,สุนัข,นก"),
        ("cp932", "ねこ,いぬ,その他①"),
        ("gbk", "正面,负面,中性"),
        ("big5", "正面,負面,中性"),
        ("euc_kr", "고양이,강아지,새"),
        ("utf-16", "кошка,café"),
        ("utf-32", "кошка,café"),
        ("utf-16-be", "cat,dog"),
    ],
)
def test_an_encoding_is_recognised(save, encoding, labels):
    assert read_annotations(save(votes(labels).encode(encoding)))["label"].tolist() == labels.split(",")


def test_a_file_that_reads_two_ways_is_shown_both_ways(save):
    path = save(votes("kedi,köpek,kuş").encode("cp1254"))
    with pytest.raises(InputError, match="--encoding cp1254") as refusal:
        read_annotations(path)
    assert "'kuş' in cp1254" in str(refusal.value)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("cp1252", "Sì,No"), ("cp1250", "kočka,pták"), ("cp1257", "katė,šuo,žuvis"), ("mac_roman", "café,Käse")],
)
def test_too_few_letters_are_asked_about(save, encoding, labels):
    with pytest.raises(InputError, match="doesn't show which encoding"):
        read_annotations(save(votes(labels).encode(encoding)))


def test_a_legacy_row_in_a_utf8_file_is_named(save):
    with pytest.raises(InputError, match="not text in utf-8: line 4 has the byte 0xE9"):
        read_annotations(save(votes("café,thé").encode() + "9,w,café\n".encode("cp1252")))


def test_an_encoding_is_recognised_after_megabytes_of_ascii(save):
    text = "item,worker,label\n" + "".join(f"{n},w,none\n" for n in range(120_000)) + "z,w,кошка и собака\n"
    assert read_annotations(save(text.encode("cp1251")))["label"].iloc[-1] == "кошка и собака"


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("windows-1250", "żółw,kočka"), ("cp1254", "kuş,ağaç"), ("MacRoman", "café,Käse"), ("utf-16-le", "a,b")],
)
def test_a_named_encoding_is_used(save, encoding, labels):
    read = read_annotations(save(votes(labels).encode(encoding)), encoding=encoding)
    assert read["label"].tolist() == labels.split(",")


@pytest.mark.parametrize("unicode", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_named_encoding_does_not_garble_a_unicode_file(save, unicode):
    assert read_annotations(save(votes("żółw").encode(unicode)), encoding="cp1250")["label"][0] == "żółw"


def test_every_reader_takes_an_encoding_and_a_path_as_text(save, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))

    def given(text, name):
        return f"~/{save(text.encode('cp1250'), name).name}"

    arff = given("@attribute x {łan}\n@attribute class {łoś}\n@data\nłan,łoś\n", "a.arff")
    rows = given(json.dumps([{"item": 1, "worker": 1, "label": "łoś"}], ensure_ascii=False), "v.json")
    assert read_annotations(rows, encoding="cp1250")["label"][0] == "łoś"
    assert read_export(str(Path(rows))).rows_read == 1
    for table in (arff, given("item,x,class\n1,łan,łoś\n", "t.csv")):
        assert read_features(table, encoding="cp1250")["x"][0] == "łan"
        assert read_labelled_table(table, encoding="cp1250")[1]["label"][0] == "łoś"
    for text, name in (("łoś", "c.txt"), ('["łoś"]', "c.json"), ("id,name\n1,łoś", "c.csv")):
        assert read_classes(given(text, name), "cp1250").names == ("łoś",)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("klingon", "no encoding 'klingon'"),
        ("zip", "no encoding 'zip'"),
        ("utf-8", "not text in utf-8: line 3 has the byte 0xE9"),
        ("shift_jis", "not text in shift_jis: line 3"),
    ],
)
def test_a_wrong_encoding_is_named(save, encoding, message):
    with pytest.raises(InputError, match=message):
        read_annotations(save(votes("tea,café").encode("cp1252")), encoding=encoding)


def test_the_lake_keeps_a_files_encoding(lake, save, tmp_path):
    path = save(votes("żółw,łoś").encode("cp1250"), "pets.csv")
    command(lake, "run", path, "--encoding", "windows-1250", "--method", "majority")
    command(lake, "run", "pets", "--method", "bayesian", "--out", tmp_path / "labels.csv")
    assert "żółw" in (tmp_path / "labels.csv").read_text(encoding="utf-8")
