"""One request to an OpenAI-compatible endpoint, and what its failure means.

Nothing is retried here, as each attempt must pass the budget first. That is also why this is plain HTTP:
the `openai` package retries by itself.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from typing import Any, Literal, Self

import httpx
from pydantic import ValidationError

from crowd_pipeline.campaign.platforms.model.completions import Completion
from crowd_pipeline.errors import InputError

URL, KEY, TIMEOUT = "OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_TIMEOUT"

FailureKind = Literal["busy", "unreachable", "broken", "adjusted", "too long", "refused", "rejected", "fatal"]

_NO_MONEY = re.compile(r"insufficient_quota|credit balance|spend(ing)?.limit|usage limit|billing.hard", re.I)
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large)|maximum number of tokens", re.I)
_FILTERED = re.compile(r"content.(filter|policy|management)", re.I)
_OPTIONAL = {
    "max_tokens": re.compile(r"max_completion_tokens|unsupported parameter\W+max_tokens", re.I),
    "temperature": re.compile("temperature", re.I),
    "logprobs": re.compile(r"log.?prob", re.I),
    "response_format": re.compile(r"response_format|json_schema", re.I),
}
"""Parameters that some models refuse, and how their servers' errors name them."""


@dataclass(frozen=True)
class Failure:
    """A request that gave no completion.

    `busy` and `unreachable` ones never ran. A `broken` one may have run, and been billed. After `adjusted`,
    requests leave out a parameter that the model refused. `too long`, `refused` and `rejected` are about the
    item. After a `fatal` one, no request can succeed until the user has fixed something.
    """

    kind: FailureKind
    message: str
    retry_after: float = 0


@dataclass(frozen=True)
class ModelServer:
    """Where a model's job is sent, and with which key."""

    url: httpx.URL = field(repr=False)
    key: str = field(repr=False)

    @classmethod
    def at(cls, url: str, setting: str, key_variable: str) -> Self:
        """The server at a URL that came from `setting`, with the key in an environment variable."""
        key = os.environ.get(key_variable, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise InputError(
                f"{key_variable} has a space or another character that no key has. Copy it again."
            )
        with suppress(httpx.InvalidURL):
            parsed = httpx.URL(url.strip())
            if parsed.userinfo:
                raise InputError(
                    f"{setting} holds a name or password. Take it out, and put the key in {key_variable}."
                )
            if parsed.scheme in ("http", "https") and parsed.host:
                return cls(parsed, key)
        raise InputError(
            f"Set {setting} to the endpoint that is to see your items, such as http://127.0.0.1:11434/v1 for "
            f"Ollama. There is no default. If it needs a key, put that in {key_variable}."
        )

    @property
    def address(self) -> str:
        """The URL without its query, which can hold a secret."""
        return str(self.url.copy_with(query=None, fragment=None)).rstrip("/")


_CHOSEN: ContextVar[ModelServer | None] = ContextVar("model server", default=None)


def current_server() -> ModelServer:
    """The one that `using` has chosen, or else the one in `OPENAI_BASE_URL`."""
    return _CHOSEN.get() or ModelServer.at(os.environ.get(URL, ""), URL, KEY)


@contextmanager
def using(server: ModelServer | None) -> Iterator[None]:
    """Plan and ask with this server, in this thread alone: a desk serves several at once."""
    token = _CHOSEN.set(server)
    try:
        yield
    finally:
        _CHOSEN.reset(token)


def is_local(address: str) -> bool:
    """Whether an endpoint is on this machine."""
    host = httpx.URL(address).host
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class Endpoint:
    """The server that the user agreed to. Threads may share it. Close it after use."""

    def __init__(self, agreed: str) -> None:
        server = current_server()
        if server.address != agreed:
            raise InputError(
                f"This job was agreed for {agreed}, and {URL} is now {server.address}. "
                "Set it back, or stop the job and launch another."
            )
        self._url = server.url.copy_with(path=server.url.path.rstrip("/") + "/chat/completions")
        self._key = server.key
        self._options: dict[str, Any] = {
            "headers": {"Authorization": f"Bearer {self._key}"} if self._key else {},
            "timeout": _timeout(),
            "verify": httpx.create_ssl_context(),
            "trust_env": not is_local(agreed),
        }
        # A client for each thread: a shared pool looks through all its connections at every request.
        self._clients: dict[int, httpx.Client] = {}
        self._refused: set[str] = set()

    def complete(self, request: dict[str, Any]) -> Completion | Failure:
        """Send one request."""
        if (thread := threading.get_ident()) not in self._clients:
            self._clients[thread] = httpx.Client(**self._options)
        request = self._adjusted(request)
        try:
            response = self._clients[thread].post(self._url, json=request)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            return Failure("unreachable", self.redacted(f"No connection: {error}"))
        except httpx.TimeoutException:
            return Failure("broken", f"No answer in time. {TIMEOUT} sets the seconds")
        except httpx.HTTPError as error:
            return Failure("broken", self.redacted(f"The connection broke: {error}"))
        if response.is_success:
            with suppress(ValidationError):
                completion = Completion.model_validate_json(response.content)
                if completion.choices is not None or completion.usage:
                    return completion
        message = self.redacted(f"HTTP {response.status_code}: {response.text}")
        return Failure(self._kind(response, request), message, _retry_after(response))

    def redacted(self, text: str) -> str:
        """A server's words, fit to store and show: short, printable, and without the key."""
        text = text.replace(self._key, "[key]") if self._key else text
        return " ".join("".join(each if each.isprintable() else " " for each in text[:400]).split())

    def close(self) -> None:
        """End the connections."""
        for client in self._clients.values():
            client.close()

    def _adjusted(self, request: dict[str, Any]) -> dict[str, Any]:
        refused = self._refused.copy()
        if "max_tokens" in refused:  # Reasoning models want the newer name, which Ollama ignores.
            request = request | {"max_completion_tokens": request["max_tokens"]}
        return {name: value for name, value in request.items() if name.removeprefix("top_") not in refused}

    def _kind(self, response: httpx.Response, request: dict[str, Any]) -> FailureKind:
        status, text = response.status_code, response.text
        if response.is_client_error and _NO_MONEY.search(text):
            return "fatal"
        if status in (429, 503, 529):
            return "busy"
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(text)):
            return "too long"
        if status in (400, 422):
            if _FILTERED.search(text):
                return "refused"
            for name, named in _OPTIONAL.items():
                if name in request and named.search(text):
                    self._refused.add(name)
                    return "adjusted"
            return "rejected"
        # A redirect is not followed: the items go only where the user agreed.
        return "broken" if response.is_success or response.is_server_error or status == 408 else "fatal"


def _timeout() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get(TIMEOUT) or 120)) < 10**6:
            return seconds
    raise InputError(f"{TIMEOUT} must be a number of seconds, such as 120.")


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date, and is often missing."""
    value = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(value))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0
