"""Prices tokens from the table that genai-prices ships. Nothing is fetched.

It runs as a process of its own, since the library would stay in an idle daemon's memory.
"""

import subprocess
import sys
from datetime import UTC, date, datetime, time
from typing import NamedTuple

import msgspec

from recalld.errors import Unavailable
from recalld.transcripts.model import Tokens

# A long prompt may cost more for each token. Such tiers start at multiples of the step.
_TIER_STEP = 8000
_LOWEST_TIER = 128_000


class Rate(NamedTuple):
    """What the price of a token depends on."""

    model: str
    day: date
    tier: int


class Lot(NamedTuple):
    """Requests at one rate."""

    rate: Rate
    requests: int
    tokens: Tokens


def rate_of(model: str, when: int, tokens: Tokens) -> Rate:
    prompt = max(_LOWEST_TIER, sum(tokens) - tokens.output)
    return Rate(model, datetime.fromtimestamp(when / 1000, UTC).date(), (prompt - 1) // _TIER_STEP)


def costs_of(lots: list[Lot]) -> list[float | None]:
    """Return each one's cost in dollars; None if its model is not known."""
    if not lots:
        return []
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=msgspec.json.encode(lots), capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unavailable(f"cannot read the price table: {cause}")
    return msgspec.json.decode(done.stdout, type=list[float | None])


def _cost(lot: Lot) -> float | None:
    """The mean request lies in the same tier as each of them, so it prices them all."""
    import genai_prices

    # In 64ths, which add up exactly as floats; the library checks the parts against their sum.
    fresh, output, read, write, long_write = (round(64 * n / lot.requests) / 64 for n in lot.tokens)
    mean = genai_prices.Usage(
        input_tokens=fresh + read + write + long_write,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=write + long_write,
        cache_write_1h_tokens=long_write,
    )
    noon = datetime.combine(lot.rate.day, time(12), UTC)
    try:
        price = genai_prices.calc_price(mean, lot.rate.model, genai_request_timestamp=noon)
    except LookupError:
        return None
    return float(price.total_price) * lot.requests


if __name__ == "__main__":
    given = msgspec.json.decode(sys.stdin.buffer.read(), type=list[Lot])
    sys.stdout.buffer.write(msgspec.json.encode(list(map(_cost, given))))
