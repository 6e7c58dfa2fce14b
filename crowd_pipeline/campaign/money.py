"""Amounts are decimals for users, and whole millionths inside, so that no sum is ever rounded."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field

Money = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=6)]


def to_units(amount: Decimal) -> int:
    return int(amount.scaleb(6))


def to_money(units: int) -> Decimal:
    """With two decimals, or as many more as it needs."""
    amount = Decimal(int(units)).scaleb(-6)
    return amount.normalize() if units % 10_000 else amount.quantize(Decimal("0.01"))
