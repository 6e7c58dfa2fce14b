"""Account names and passwords."""

import re
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from crowd_pipeline.errors import InputError

SHORTEST_PASSWORD = 10
LONGEST_NAME = 80

_HASHER = PasswordHasher()
_AT_ONCE = threading.Semaphore(2)  # Each hash takes 64 MiB.


def plain_name(typed: str) -> str:
    """A name as it is stored. Phones add capitals and spaces to what is typed."""
    return " ".join(unicodedata.normalize("NFKC", typed).casefold().split())


def new_name(typed: str) -> str:
    name = plain_name(typed)
    if len(name) > LONGEST_NAME or not re.fullmatch(r"\w[^<>/\\]*", name) or not name.isprintable():
        raise InputError(
            f"A name begins with a letter or digit and has up to {LONGEST_NAME} characters. "
            "An email address will do."
        )
    return name


def hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"Choose a password of {SHORTEST_PASSWORD} characters or more.")
    with _AT_ONCE:
        return _HASHER.hash(_plain_password(password))


def password_fits(password_hash: str | None, password: str) -> bool:
    """Takes as long without an account as with one, so that the time tells nobody which names exist."""
    with _AT_ONCE:
        try:
            _HASHER.verify(password_hash or _decoy(), _plain_password(password))
        except VerifyMismatchError:
            return False
    return password_hash is not None


@cache
def _decoy() -> str:
    return _HASHER.hash("")


def _plain_password(typed: str) -> str:
    """Keyboards differ in how they write an accented letter."""
    return unicodedata.normalize("NFKC", typed)
