import numpy as np
import pandas as pd
import pytest

from crowd_pipeline import InputError, correct_labels
from crowd_pipeline.ingest import ClassList, agree_spellings, read_classes, read_export
from crowd_pipeline_tests.ingest.support import as_csv, aside, pairs


def crowd(classes, spell=lambda label, item, worker, rng: label, accuracy=0.8, items=60, seed=0):
    rng = np.random.default_rng(seed)
    rows = [["item", "worker", "label"]]
    for item in range(items):
        for worker in range(4):
            label = classes[item % len(classes)] if rng.random() < accuracy else rng.choice(classes)
            rows.append(
                [
                    item,
                    worker + 4 * (item < items / 2),
                    spell(str(label), item, worker + 4 * (item < items / 2), rng),
                ]
            )
    return as_csv(*rows)


HABITS = {
    "slips": lambda label, item, worker, rng: label.title() + " " if rng.random() < 0.3 else label,
    "one worker": lambda label, item, worker, rng: label.upper() if worker == 0 else label,
    "one team": lambda label, item, worker, rng: label.title() if worker > 3 and label == "cat" else label,
    "one batch": lambda label, item, worker, rng: label.title() if item % 5 < 2 else label,
}


@pytest.mark.parametrize("accuracy", [0.7, 1])
@pytest.mark.parametrize("habit", HABITS)
def test_spellings_are_one_class(save, habit, accuracy):
    export = read_export(save(crowd(["cat", "dog", "fox"], HABITS[habit], accuracy)))
    assert sorted(label.lower() for label in export.votes["label"].unique()) == ["cat", "dog", "fox"]
    assert export.respelled


@pytest.mark.parametrize("accuracy", [0.7, 1])
@pytest.mark.parametrize("classes", [["hid", "hId", "had", "hAd", "hed"], ["a", "A"]])
def test_spellings_that_follow_the_items_are_two_classes(save, classes, accuracy):
    export = read_export(save(crowd(classes, accuracy=accuracy, items=200)))
    assert set(export.votes["label"]) == set(classes)


def test_with_one_label_an_item_a_capital_inside_a_word_names_another_class(save):
    typed = ["hid", "hId", "Cat", "cat", "iPhone"] * 10 + ["iphone"] * 3
    table = pd.DataFrame({"item": range(len(typed)), "label": typed})
    classes = ["Cat", "hId", "hid", "iPhone"]
    assert sorted(read_export(save(table.to_csv(index=False))).votes["label"].unique()) == classes
    assert correct_labels(table, method="majority").summary["classes"] == classes


def test_the_commonest_spelling_names_the_class(save):
    typed = ["Café au lait", "Café au lait", "cafe\u0301  au\u00a0lait", "1", "1", "1.0", "01", "1.10", "1.1"]
    export = read_export(
        save(as_csv(["item", "worker", "label"], *([n, "w", x] for n, x in enumerate(typed))))
    )
    assert export.votes["label"].tolist() == [*["Café au lait"] * 3, *"111", "01", "1.10", "1.1"]


def labels(*names):
    return pd.DataFrame({"item": [f"i{n}" for n in range(len(names))], "label": names}, dtype="str")


def test_the_first_votes_name_a_class_in_every_file():
    agreed = agree_spellings(
        [labels("cat", "hid"), labels("Cat", "Cat", "hid", "hId")],
        [labels("CAT", "hId", "Fox", "HID"), labels("fox")],
    )
    assert [frame["label"].tolist() for frame in (*agreed.votes, *agreed.labels)] == [
        ["cat", "hid"],
        ["cat", "cat", "hid", "hId"],
        ["cat", "hId", "Fox", "HID"],
        ["Fox"],
    ]


def test_gold_outside_the_class_list_is_reported():
    agreed = agree_spellings([labels("cat")], [labels("Cat", "cta", None)], ClassList.of(["cat"]))
    assert agreed.labels[0]["item"].tolist() == ["i0", "i2"]
    assert pairs(agreed.outside) == [("i1", "cta")]


def test_a_class_list_resolves_ids_aliases_and_leaves(save):
    listed = "id,path,aliases\n1,Pets>Cat,kitty|puss\n2,Pets > Other,\n3,Wild > Other,\n4,hid,\n5,hId,\n"
    classes = read_classes(save(listed, "classes.csv"))
    typed = ["1.0", "Puss", "cat", "pets > cat", "hid", "hId", "Other", "HID", "cta"]
    path = save(as_csv(["item", "worker", "label"], *([n, "w", x] for n, x in enumerate(typed))))
    export = read_export(path, classes=classes)
    assert export.votes["label"].tolist() == [*["Pets>Cat"] * 4, "hid", "hId"]
    assert aside(export) == [(row, "not in the class list") for row in (8, 9, 10)]
    assert export.set_aside["label"].tolist() == typed[-3:]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("tea, iced\r\n\r\nname\r\n", "classes.txt"),
        (["tea, iced", "name"], "classes.json"),
        ([{"name": "tea, iced", "aliases": ["t"]}, {"name": "name"}], "classes.json"),
        ("ID;Name\n1;tea, iced\n2;name\n", "classes.csv"),
    ],
)
def test_forms_of_class_list(save, content, name):
    assert read_classes(save(content, name)).names == ("tea, iced", "name")


def test_a_class_list_of_one_column(save):
    assert read_classes(save("label\nsports car\ncategory\nbus\n", "classes.csv")).names == (
        "sports car",
        "category",
        "bus",
    )


def test_an_alias_of_two_classes_is_refused(save):
    with pytest.raises(InputError, match="'pet' stands for both 'cat', 'dog'"):
        read_classes(save("name,aliases\ncat,pet\ndog,pet\n", "classes.csv"))


def test_invisible_marks_in_pasted_labels_make_no_class(save):
    typed = ["cat", "cat", "cat\u200b", "\u202acat\u202c", "c\u00adat"]
    path = save(as_csv(["item", "worker", "label"], *(["a", n, label] for n, label in enumerate(typed))))
    assert set(read_export(path).votes["label"]) == {"cat"}


def test_a_full_stop_after_a_word_is_no_other_class(save):
    typed = ["good", "good", "good.", "1.", "1.", "1.5", "..."]
    rows = ([number, "w", label] for number, label in enumerate(typed))
    assert (
        read_export(save(as_csv(["item", "worker", "label"], *rows))).votes["label"].tolist()
        == ["good"] * 3 + typed[3:]
    )
