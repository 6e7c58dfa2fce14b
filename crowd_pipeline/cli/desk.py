"""`crowd-pipeline desk`: the web app for requesters, experts and workers."""

from typing import Annotated

import typer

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
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest upload.")] = 100,
    new_password: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only print a link that gives this account a new password."),
    ] = None,
    lake: LakeOption = None,
) -> None:
    """Serve the web app for requesters, experts and workers."""
    from crowd_pipeline.desk import Options, password_link, serve
    from crowd_pipeline.lake import Lake

    databases = {}
    for pair in database or ():
        name, _, address = pair.partition("=")
        if not (name and address) or "://" in name:
            raise InputError("--database takes NAME=URL, as in --database shop=sqlite:///shop.db.")
        databases[name] = address
    options = Options(url=url, databases=databases, max_upload=max_upload * 10**6)
    if new_password is None:
        serve(Lake.open(lake), options, host, port, typer.echo)
    else:
        typer.echo(password_link(Lake.open(lake), options, host, port, new_password))
