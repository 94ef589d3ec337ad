"""Seeded pages that differ from each other."""

import json
import random
from functools import cache

# nginx fills this in anew for each request.
_FRESH = '<!--# echo var="request_id" -->'


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    """Made-up words, used with the skew of real text, so that pages compress as real ones do."""
    rng = random.Random(0)
    words = [
        "".join(rng.choices("eeettaaoinshrdlcumwfgypb", k=rng.randint(2, 10))) for _ in range(5000)
    ]
    total, weights = 0.0, []
    for rank in range(1, len(words) + 1):
        total += 1 / rank
        weights.append(total)
    return words, weights


def shop_page(seed: int, size: int = 100_000, *, noisy: bool = False) -> str:
    """A catalogue. A noisy one has a new nonce, form token and visible request id each time."""
    rng = random.Random(seed)
    vocabulary, weights = _vocabulary()

    def say(count: int) -> str:
        return " ".join(rng.choices(vocabulary, cum_weights=weights, k=count))

    token = _FRESH if noisy else f"{rng.getrandbits(128):032x}"
    rules = "".join(
        f".s{n}{{padding:{n % 24}px;color:#{rng.getrandbits(24):06x}}}" for n in range(250)
    )
    data = json.dumps([{"sku": rng.randrange(10**6), "label": say(6)} for _ in range(180)])
    parts = [
        f"<!doctype html><html><head><title>{say(4)}</title><style>{rules}</style>",
        f'<script nonce="{token}">const catalogue = {data}</script></head><body><header>',
        *(f'<a href="/aisle/{n}" class="s{n}">{say(2)}</a> ' for n in range(40)),
        f'<form><input type="hidden" name="csrf" value="{token}"></form></header><main>',
    ]
    length = sum(map(len, parts))
    while length < size - 500:
        sku = rng.randrange(10**6)
        parts.append(
            f'<section class="item s{sku % 250}"><img src="/photos/{sku}.webp" alt="">'
            f'<h3><a href="/item/{sku}">{say(5)}</a></h3><p>{say(38)}</p>'
            f'<div class="buy"><b>{sku % 9000 / 100:.2f} €</b> <button>{say(1)}</button></div>'
            "</section>\n"
        )
        length += len(parts[-1])
    return "".join([*parts, f"</main><footer>Request {token}</footer></body></html>"])
