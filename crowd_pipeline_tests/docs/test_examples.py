"""Every example in the docs and the docstrings works as it is printed.

A page's examples run in order, in one folder. Put `<!-- not run: the reason -->` above a block that cannot
run here: its commands and options, or its syntax and imports, are still checked.
"""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

from crowd_pipeline_tests.docs.examples import PAGES, README, ROOT, TUTORIAL
from crowd_pipeline_tests.docs.following import follow
from crowd_pipeline_tests.docs.reader import provide_for_python

pytestmark = pytest.mark.usefixtures("project")

REFERENCE = [page for page in PAGES if page not in (README, TUTORIAL)]
"""test_tutorial.py follows the other two, which bring their own files."""
DOCUMENTED = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "crowd_pipeline").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_a_pages_examples_work(page):
    follow(page)


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_modules_docstring_examples_work(name):
    module = import_module(name)
    provide_for_python("\n".join(re.findall(r">>> (?!.*\+SKIP).*", Path(module.__file__).read_text("utf-8"))))
    failed, _ = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
    assert not failed


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\ncrowd-pipeline run votes.csv --method best\n```", "exit status 1"),
        ("```\n$ crowd-pipeline ui --prot 80\n```", "--prot"),
        ("Use `crowd-pipeline job lunch`.", "lunch"),
        ("Use `crowd-pipeline run FILE --feature F`.", "--feature"),
        ("```sh\ncrowd_pipeline run votes.csv\n```", "not run:"),
        ("```python\n1 / 0\n```", "division"),
        ("<!-- not run: slow -->\n```python\nfrom crowd_pipeline import fit\n```", "fit"),
    ],
)
def test_a_broken_example_is_noticed(tmp_path, text, complaint):
    (tmp_path / "new.md").write_text(text)
    with pytest.raises(Exception, match=complaint):
        follow(tmp_path / "new.md")
