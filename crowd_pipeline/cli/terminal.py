"""Progress bars and summaries on the terminal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer

from crowd_pipeline.progress import Progress


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show the task in hand on stderr: as a bar on a terminal, and as a line for each task in a log."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    columns = (
        rich.SpinnerColumn(),
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TimeElapsedColumn(),
    )
    logged: set[str] = set()
    with rich.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        bar = bars.add_task("Starting", total=None)

        def report(task: str, done: int, total: int) -> None:
            # A full bar would stop the spinner and the clock for the tasks to come.
            bars.update(bar, description=task, completed=done, total=total + 1e-6)
            if not console.is_terminal and task not in logged:
                logged.add(task)
                console.print(f"{task}...")

        yield report


def show(lines: Iterable[tuple[str, str]]) -> None:
    """Print sentences under their headings."""
    for heading, text in lines:
        typer.echo(f"  {typer.style(heading.ljust(9), bold=True)} {plain(text)}")


def show_run(title: str, lines: Iterable[tuple[str, str]]) -> None:
    typer.secho(title, bold=True)
    show(lines)


def plain(text: object) -> str:
    """Text from users' files must not steer the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in str(text))
