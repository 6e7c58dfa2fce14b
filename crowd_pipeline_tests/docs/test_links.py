"""Every link between the pages leads somewhere, and the README leads to every page."""

import re

import pytest
from markdown_it import MarkdownIt

from crowd_pipeline_tests.docs.examples import PAGES, README, ROOT


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links_in(page):
    """Each local link's file and anchor."""
    for span in (span for token in tokens_of(page) for span in token.children or ()):
        address = span.attrs.get("href") or span.attrs.get("src")
        if address and "://" not in address:
            path, _, anchor = address.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors_in(page):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page)
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_a_pages_links_resolve(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links_in(page)
        if not path.exists() or (anchor and anchor not in anchors_in(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {README, *(path for path, _ in links_in(README))} == set()
