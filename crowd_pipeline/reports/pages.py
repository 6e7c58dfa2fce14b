"""The templates that every page builds on, and the way shares are written in them."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from crowd_pipeline.errors import count


def percent(share: float | None, digits: int = 1) -> str:
    """`0.8126` as `81.3%`. Only a whole is 100% and only nothing is 0%, however it rounds."""
    if share is None or share != share:
        return "\N{EN DASH}"
    step = 10.0 ** -(digits + 2)
    if 0 < share < step / 2:
        return f"<{step:.{digits}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{digits}%}"
    return f"{share:.{digits}%}"


@cache
def templates(*packages: str) -> Environment:
    """An environment that escapes every value, over the `templates` folders of `packages` and of this one.

    A page extends `page.html`, and may use the filters `percent` and `count`.
    """
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "crowd_pipeline.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, count=count)
    return environment
