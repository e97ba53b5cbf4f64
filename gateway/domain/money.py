"""Money is held as whole pico-dollars, so that sums are exact. A token can cost less than a nano-dollar."""

from decimal import Decimal

PICO = 10**12


def to_pico(usd: Decimal) -> int:
    return round(usd * PICO)


def to_usd(pico: int) -> float:
    """The float whose shortest spelling, which JSON uses, is the exact amount (up to 15 digits)."""
    return pico / PICO


def usd_text(pico: int) -> str:
    digits = str(pico).zfill(13)
    return f"{digits[:-12]}.{digits[-12:]}".rstrip("0").rstrip(".")
