"""Find the examples in a Markdown page."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
PROGRAM = "crowd-pipeline"

_MARK = re.compile(r"<!--\s*not run:\s*(\S.*?)\s*-->", re.DOTALL)


@dataclass(frozen=True)
class Example:
    """A block of Python, or one shell command."""

    place: str
    language: str
    code: str
    not_run: str | None = None
    """The reason in a comment `<!-- not run: ... -->` above the block."""

    @property
    def words(self):
        """The command, less any variables that are set before it."""
        return shlex.split(re.sub(r"^(\w+=\S*\s+)+", "", self.code), comments=True)


def examples_in(page):
    mark = None
    for token in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        place = f"{page.name}:{token.map[0] + 1}" if token.map else page.name
        if token.type == "fence" and token.info.strip() in ("python", "py"):
            yield Example(place, "python", token.content, mark)
        elif token.type == "fence":
            yield from (Example(place, "sh", line, mark) for line in _commands(token))
        for span in token.children or ():
            if span.type == "code_inline" and span.content.startswith(f"{PROGRAM} "):
                yield Example(place, "mention", span.content)
        found = _MARK.search(token.content) if token.type == "html_block" else None
        mark = found and found[1]


def shown_output(page):
    """The lines of a page's `text` blocks."""
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [line for token in tokens if token.info == "text" for line in token.content.splitlines()]


def _commands(fence):
    lines = [line.strip() for line in fence.content.replace("\\\n", " ").splitlines()]
    if prompted := [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]:
        return prompted
    if fence.info.strip() in ("sh", "bash", "shell") or fence.content.startswith(f"{PROGRAM} "):
        return [line for line in lines if line and not line.startswith("#")]
    return []
