"""Follow a page as a reader would."""

import ast
import os
import re
from datetime import date
from pathlib import Path

import pytest
import typer

from crowd_pipeline.cli import app, main
from crowd_pipeline_tests.docs.examples import PROGRAM, ROOT, examples_in
from crowd_pipeline_tests.docs.reader import provide_for_command, provide_for_python

NOT_RUN = {
    r"^(make|pip|source|export|cd|git) ": "It sets up the machine.",
    r"^(celery|caddy|crowd-pipeline (ui|desk))\b|\bdagster dev\b": "It starts a server.",
    r"^python -m benchmarks\.": "It needs public datasets.",
    r"_encoder=\S+/": "It downloads a model.",
    r"job (collect .*--answers|launch .*--after)": "It needs workers' answers, as in the tests of jobs.",
}


def follow(page, *, provide=True):
    """Run a page's examples in order. With `provide`, any file that one of them reads is made for it."""
    names = {}
    for example in examples_in(page):
        try:
            if example.language == "python":
                run_python(example, names, provide)
            else:
                run_command(example, provide)
        except Exception as error:
            error.add_note(f"In the example at {example.place}:\n{example.code}")
            raise


def run_python(example, names, provide):
    tree = ast.parse(example.code)
    if example.not_run:
        tree.body = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    else:
        if provide:
            provide_for_python(example.code)
        if file := re.match(r"# (\w+\.py)\n", example.code):
            Path(file[1]).write_text(example.code)
        # The page's lake has no past, so a day that is asked for becomes today.
        tree = ast.parse(re.sub(r'as_of="[\d-]{10}"', f'as_of="{date.today()}"', example.code))  # noqa: DTZ011
    exec(compile(tree, example.place, "exec"), names)


def run_command(example, provide):
    program, *arguments = map(os.path.expandvars, example.words)
    is_run = not example.not_run and not any(re.search(pattern, example.code) for pattern in NOT_RUN)
    if program == "make":
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
    if program != PROGRAM:
        assert not is_run, (
            "Only crowd-pipeline is run here. Mark the block with <!-- not run: the reason -->."
        )
        return
    name, command, rest = find_command(arguments)
    options = {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
    unknown = {word.partition("=")[0] for word in rest if word.startswith("--")} - options
    assert not unknown, f"There is no option {unknown}."
    if example.language == "mention" or "--help" in rest:
        return
    context = command.make_context(name, list(rest))
    if is_run:
        if provide:
            provide_for_command(context)
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        assert not stop.value.code, f"It ended with exit status {stop.value.code}."


def find_command(arguments):
    name, command = PROGRAM, typer.main.get_command(app)
    while hasattr(command, "commands") and arguments and re.fullmatch(r"[a-z][\w-]*", arguments[0]):
        name, *arguments = arguments
        assert name in command.commands, f"There is no command {name}."
        command = command.commands[name]
    return name, command, arguments
