"""`crowd-pipeline desk`: the web app for requesters, experts and workers."""

import re
from typing import Annotated

import typer

from crowd_pipeline.cli.datasets.housekeeping import forget_runs
from crowd_pipeline.cli.options import LakeOption
from crowd_pipeline.errors import InputError


def desk(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    url: Annotated[
        str | None, typer.Option(help="Where people reach the desk, such as https://desk.example.org.")
    ] = None,
    database: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=URL",
            envvar="CROWD_PIPELINE_DESK_DATABASES",
            help="A database that requesters may query, as a SQLAlchemy URL. May be repeated.",
        ),
    ] = None,
    endpoint: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=URL",
            envvar="CROWD_PIPELINE_DESK_ENDPOINTS",
            help="A server of language models that requesters may ask, with any key in NAME_API_KEY. "
            "May be repeated.",
        ),
    ] = None,
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest upload.")] = 100,
    new_password: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only print a link that gives this account a new password."),
    ] = None,
    lake: LakeOption = None,
) -> None:
    """Serve the web app for requesters, experts and workers."""
    from crowd_pipeline.campaign.platforms.model.endpoint import ModelServer
    from crowd_pipeline.desk import Options, password_link, serve
    from crowd_pipeline.lake import Lake

    databases = _named_urls("--database", database, "shop=sqlite:///shop.db")
    endpoints = {
        name: ModelServer.at(address, f"--endpoint {name}", re.sub(r"\W", "_", name).upper() + "_API_KEY")
        for name, address in _named_urls("--endpoint", endpoint, "ollama=http://127.0.0.1:11434/v1").items()
    }
    options = Options(url, databases, max_upload * 10**6, endpoints, forget_runs)
    if new_password is None:
        serve(Lake.open(lake), options, host, port, typer.echo)
    else:
        typer.echo(password_link(Lake.open(lake), options, host, port, new_password))


def _named_urls(option: str, pairs: list[str] | None, example: str) -> dict[str, str]:
    urls = {}
    for pair in pairs or ():
        name, _, address = pair.partition("=")
        if not (name and address) or "://" in name:
            raise InputError(f"{option} takes NAME=URL, as in {option} {example}.")
        urls[name] = address
    return urls
