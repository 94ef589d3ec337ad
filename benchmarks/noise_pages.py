"""Made-up noisy pages. Each has one kind of noise, and one real edit that a reader would want."""

import base64
import json
import random
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Visit:
    edited: bool
    round: int  # a round stands for seven minutes, for the pages whose noise is slow
    number: int  # of requests for this page so far
    rng: random.Random

    def pick(self, before: str, after: str) -> str:
        return after if self.edited else before

    def token(self, size: int = 16) -> str:
        return self.rng.randbytes(size).hex()

    def uuid(self) -> uuid.UUID:
        return uuid.UUID(int=self.rng.getrandbits(128))


PAGES: dict[str, Callable[[Visit], str]] = {}

TIPS = [
    "Descale your kettle every month.",
    "Green tea likes water well below the boil.",
    "Our lids fit all models made since 2019!",
    "Gift wrapping is free",
    "A watched pot does boil, in about three minutes.",
    "Spare filters ship with every order.",
]
GOODS = ["Kettle", "Teapot", "Strainer", "Caddy", "Cosy", "Mug", "Tray", "Whisk", "Timer", "Scoop"]


def page(make: Callable[[Visit], str]) -> Callable[[Visit], str]:
    PAGES[make.__name__.replace("_", " ")] = make
    return make


def html(*blocks: str, head: str = "") -> str:
    body = "\n".join(block if block[0] == "<" else f"<p>{block}</p>" for block in blocks)
    return (
        f"<!doctype html>\n<html><head><title>Kettle & Co</title>{head}</head>\n<body>\n"
        "<nav><a href=/>Home</a> <a href=/shop>Shop</a> <a href=/help>Help</a></nav>\n"
        "<h1>Kettle & Co</h1>\n<p>We have made kettles in the same workshop for a century, and we "
        f"repair every one that we ever sold.</p>\n{body}\n"
        "<footer>Registered in Leeds. Open from Monday to Saturday.</footer>\n</body></html>"
    )


def price(visit: Visit) -> str:
    return f"The Classic costs ${visit.pick('41.00', '44.00')}"


@page
def script_nonce(visit):
    return html(price(visit), head=f'<script nonce="{visit.token()}">boot()</script>')


@page
def csrf_field(visit):
    field = f'<input type="hidden" name="csrf" value="{visit.token()}">'
    return html(f"<form>{field}<button>{visit.pick('Sold out', 'Add to basket')}</button></form>")


@page
def state_in_a_script(visit):
    state = json.dumps({"session": visit.token(), "now": time.time()})
    return html(f"<script>window.state = {state}</script>", price(visit))


@page
def cache_busting_links(visit):
    link = f'<a href="/manual.pdf?v={visit.token(4)}">Manual, edition {visit.pick("3", "4")}</a>'
    return html(link, head=f'<link rel="stylesheet" href="/a.css?{visit.token(4)}">')


@page
def generated_class_names(visit):
    name = f"css-{visit.token(3)}"
    return html(f'<div class="{name}">{price(visit)}</div>', head=f"<style>.{name}{{}}</style>")


@page
def timing_in_a_comment(visit):
    return html(f"<!-- rendered in {visit.rng.random():.4f}s -->", price(visit))


@page
def changing_whitespace(visit):
    gap = visit.rng.choice([" ", "\n", "\n    ", "  "])
    return html(f"Applications{gap}close on{gap}{visit.pick('14', '21')} March")


@page
def hidden_honeypot(visit):
    return html(f'<div style="display:none">Leave {visit.token(4)} empty</div>', price(visit))


@page
def request_id(visit):
    return html(visit.pick("No vacancies", "We are hiring a welder"), f"Request {visit.uuid()}")


@page
def trace_beside_a_commit_hash(visit):
    return html(f"build {visit.pick('4f2a9c1', '9be07d3')} {visit.token(4)[:7]}")


@page
def base64_token(visit):
    token = base64.b64encode(visit.rng.randbytes(30)).decode()
    return html(f"{price(visit)}, quote {token}")


@page
def render_time(visit):
    took = max(1, round(visit.rng.gauss(30, 6)))
    return html(f"{visit.pick('128', '129')} results in {took} ms")


@page
def hit_counter(visit):
    return html(f"Visitor {104_990 + visit.number:,} · {visit.pick('7', '6')} left in stock")


@page
def clock_with_seconds(visit):
    return html(
        f"Shipping on {visit.pick('2027-03-04', '2027-03-11')}. It is {time.strftime('%X')}"
    )


@page
def relative_times(visit):
    ages = [f"{3 + 7 * visit.round} minutes ago", "just now" if not visit.round else "an hour ago"]
    return html(f"{price(visit)}, checked {ages[0]}", f"Last order {ages[1]}")


@page
def relative_times_in_french(visit):
    state = visit.pick("en cours", "accepté")
    return html(f"Dossier {state}, mis à jour il y a {2 + 7 * visit.round} minutes")


@page
def rotating_tip(visit):
    return html(visit.rng.choice(TIPS), *["Recall: stop using model K2"] * visit.edited)


@page
def rotating_advert_block(visit):
    tips = visit.rng.sample(TIPS, visit.rng.randint(1, 3))
    return html(*["Free returns for 30 days"] * (not visit.edited), "Sponsored", *tips)


@page
def shuffled_list(visit):
    rows = [
        f"<li>{name} ${10 + n + (visit.edited and n == 4)}</li>" for n, name in enumerate(GOODS)
    ]
    return html("<ul>", *visit.rng.sample(rows, len(rows)), "</ul>")


@page
def random_recommendations(visit):
    picks = [f"<li>{name} ${len(name) * 3}</li>" for name in visit.rng.sample(GOODS, 3)]
    return html(price(visit), "You may also like", *picks)


@page
def name_of_the_replica(visit):
    return html(f"Version {visit.pick('2.4.1', '2.4.2')} on web-{visit.number % 3}")


@page
def two_headlines_on_test(visit):
    return html(visit.rng.choice(["Boil faster", "Tea in no time"]), price(visit))


@page
def token_in_each_row(visit):
    return html(
        "<table>",
        *(
            f"<tr><td>{name}</td><td>{n + 3 - (visit.edited and n == 7)}</td>"
            f"<td>{visit.token(5)}</td></tr>"
            for n, name in enumerate(GOODS)
        ),
        "</table>",
    )


@page
def json_key_order(visit):
    pairs = [("name", "kettle"), ("stock", 3 + visit.edited), ("colour", "red"), ("litres", 1.5)]
    return json.dumps(dict(visit.rng.sample(pairs, len(pairs))))


@page
def json_with_metadata(visit):
    meta = {"request": str(visit.uuid()), "at": time.time(), "took": visit.rng.randint(3, 90)}
    return json.dumps({"meta": meta, "state": visit.pick("pending", "approved")})


@page
def json_array_order(visit):
    zones = ["eu-west", "eu-north", "us-east", "us-west", "ap-south"] + ["sa-east"] * visit.edited
    return json.dumps({"zones": visit.rng.sample(zones, len(zones))})


# Noise that holds still between back-to-back fetches looks exactly like a real edit.


@page
def clock_with_minutes(visit):
    return html(price(visit), "Local time {:02}:{:02}".format(*divmod(600 + 7 * visit.round, 60)))


@page
def cached_visitor_count(visit):
    return html(price(visit), f"{200 + visit.round * 37 % 23} people are looking at this")
