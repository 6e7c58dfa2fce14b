"""`inspect`, and datasets made of several files."""

import os
import shlex
import subprocess
import sys

import pandas as pd

from crowd_pipeline.lake import import_source
from crowd_pipeline_tests.lakes import command


def write(path, *lines):
    path.write_text("\n".join(lines))
    return path


def own_studio(folder, name, day, label):
    rows = (f"{n},1,{label},2024-05-0{day}T09:00:00Z,{n}" for n in (1, 2))
    return write(folder / f"{name}.csv", "annotation_id,annotator,choice,created_at,id", *rows)


def workers(lake, first, *more):
    votes = import_source(lake, str(first), more=list(map(str, more))).inputs.votes
    return votes["worker"].value_counts().to_dict()


def test_inspect_shows_roles_counts_and_first_votes_and_stores_nothing(lake, tmp_path):
    path = write(tmp_path / "wide.csv", "id,site,r1,r2", "a,n,oak,oak", "b,n,elm,oak", "c,n,elm,elm")
    before = set(tmp_path.rglob("*"))
    printed = " ".join(command(lake, "inspect", path).split())
    for part in (
        "Format matrix",
        "Votes 'r1', 'r2'",
        "3 items, 6 votes",
        "worker 'r1', label 'oak'",
        "'site'",
    ):
        assert part in printed
    assert set(tmp_path.rglob("*")) == before


def test_run_takes_a_file_for_each_worker_and_a_refusal_can_be_pasted(lake, tmp_path):
    files = [
        write(tmp_path / f"{name}.csv", "item,guess", "a,oak", "b,elm", f"c,{last}", f"{name},oak")
        for name, last in (("ann", "oak"), ("bob", "elm"), ("eve", "elm"))
    ]
    refusal = command(lake, "run", *files, "--out", tmp_path / "out.csv", status=1)
    printed = command(lake, *shlex.split(refusal.splitlines()[-1])[1:])
    assert "12 votes, 3 workers" in printed
    assert pd.read_csv(tmp_path / "out.csv").set_index("item")["label"]["c"] == "elm"
    command(lake, "add", "ann", write(tmp_path / "more.csv", "item,label", "c,elm"), "--as-worker", "ann")
    assert "12 votes, 3 workers" in command(lake, "inspect", "ann")


def test_user_1_of_two_label_studios_is_two_workers(lake, tmp_path):
    files = own_studio(tmp_path, "ann", 1, "oak"), own_studio(tmp_path, "bob", 2, "elm")
    assert workers(lake, *files) == {"ann": 2, "bob": 2}


def test_a_later_export_of_one_label_studio_is_the_same_worker(lake, tmp_path):
    files = own_studio(tmp_path, "may", 1, "oak"), own_studio(tmp_path, "june", 1, "elm")
    assert workers(lake, *files) == {"1": 2}


def test_anonymous_votes_in_two_files_are_no_repeats(lake, tmp_path):
    files = [
        write(tmp_path / f"{label}.csv", "item,label", "a,oak", f"a,{label}") for label in ("elm", "ash")
    ]
    assert workers(lake, *files) == {f"anonymous-{n}": 1 for n in (1, 2, 3, 4)}


def test_doccanos_annotator_keeps_its_name_in_the_lake(lake, tmp_path):
    path = write(tmp_path / "ann.jsonl", '{"id": 1, "text": "An oak", "label": ["oak"], "Comments": []}')
    workers(lake, path)
    assert "worker 'ann'" in command(lake, "inspect", "ann")


def test_a_pipe_that_lacks_a_letter_gets_an_escape(tmp_path):
    (votes := tmp_path / "votes.csv").write_text("item,worker,label\n1,a,猫\n1,b,犬\n", encoding="utf-8")
    arguments = [sys.executable, "-m", "crowd_pipeline", "inspect", str(votes)]
    done = subprocess.run(arguments, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, rb"\u732b" in done.stdout) == (0, True)


def test_inspect_hints_at_a_kind_until_it_is_given(lake, tmp_path):
    path = tmp_path / "stars.csv"
    path.write_text("item,worker,label\n" + "".join(f"i{n // 2},w{n % 2},{1 + n // 8}\n" for n in range(40)))
    assert "give --kind rating" in command(lake, "inspect", path)
    assert "Hint" not in command(lake, "inspect", path, "--kind", "class")
