"""The token that goes out with a question and comes back with its answer.

It is signed and names its question, so an answer can be placed after its lease has ended.
"""

import hmac
import re
import secrets
from typing import NamedTuple

from crowd_pipeline.campaign.spec import JobSpec

_TOKEN = re.compile(r"(?P<body>(?P<question>[0-9a-f]{8})(?P<time>[0-9a-f]{10})[0-9a-f]{8})[0-9a-f]{20}")


class Dealt(NamedTuple):
    question: int
    """Its number."""
    time: float


def make(secret: str, question: int, time: float) -> str:
    return _signed(secret, f"{question:08x}{int(time):010x}{secrets.token_hex(4)}")


def read(secret: str, token: str) -> Dealt | None:
    """None unless the token was made with this secret."""
    parts = _TOKEN.fullmatch(token)
    if parts is None or not hmac.compare_digest(token, _signed(secret, parts["body"])):
        return None
    return Dealt(int(parts["question"], 16), int(parts["time"], 16))


def swaps_sides(token: str, spec: JobSpec) -> bool:
    """Half of the workers see a pair the other way round, so that a liking for one side cancels out."""
    return spec.asks_for.has_sides and spec.kind == "label" and token.endswith(tuple("01234567"))


def _signed(secret: str, body: str) -> str:
    return body + hmac.digest(secret.encode(), body.encode(), "sha256").hex()[:20]
