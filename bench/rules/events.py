#!/usr/bin/env python3
"""A card acquirer's events in JSON, and rules on them as people write them.

Writes trommel.toml, subscriptions.jsonl and messages.jsonl, and prints the matches to expect.
Each rule carries its meaning as a Python function, so that total owes nothing to trommel.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from random import Random

from folder import Arguments, draw_rules, listed, write_folder

CONFIG = """\
include = ["subscriptions.jsonl"]

[messages]
default_domain = "json"

[content_filtering]
enabled = true
"""

KINDS = ["order.paid"] * 5 + ["order.placed"] * 3 + ["order.refunded", "order.held"]
COUNTRIES = [
    "AT",
    "BE",
    "CH",
    "CZ",
    "DE",
    "DK",
    "ES",
    "FI",
    "FR",
    "GB",
    "IE",
    "IT",
    "NL",
    "NO",
    "PL",
    "PT",
    "SE",
    "US",
]
CHANNELS = ["web"] * 5 + ["app"] * 3 + ["till", "phone"]
TIERS = ["basic"] * 6 + ["plus"] * 3 + ["gold"]
CATEGORIES = [
    "audio",
    "books",
    "cameras",
    "games",
    "garden",
    "gifts",
    "kitchen",
    "phones",
    "shoes",
    "sport",
    "tools",
    "toys",
]
ADJECTIVES = [
    "Compact",
    "Deluxe",
    "Foldable",
    "Heavy",
    "Junior",
    "Mini",
    "Portable",
    "Quiet",
    "Smart",
    "Wireless",
]
NOUNS = [
    "Blender",
    "Camera",
    "Charger",
    "Drill",
    "Drone",
    "Kettle",
    "Lamp",
    "Router",
    "Scooter",
    "Speaker",
    "Tent",
    "Watch",
]
TAGS = [
    "bulk",
    "express",
    "fragile",
    "gift",
    "new-address",
    "new-device",
    "promo",
    "repeat",
    "staff",
    "voucher",
]
METHODS = ["card"] * 6 + ["wallet", "wallet", "voucher", "transfer"]
DOMAINS = [f"{stem}{number}.example" for stem in ("mail", "post", "inbox") for number in range(40)]
MERCHANTS = [f"M{number:04}" for number in range(200)]
SKUS = [f"{category[:3].upper()}-{number:04}" for category in CATEGORIES for number in range(250)]
NOON = datetime(2026, 3, 16, 12)


@dataclass(frozen=True)
class Item:
    sku: str
    title: str
    category: str
    qty: int
    cents: int
    listCents: int


@dataclass(frozen=True)
class Parcel:
    country: str
    express: bool
    items: list[Item]


@dataclass(frozen=True)
class Attempt:
    method: str
    status: str
    cents: int
    bin: str | None


@dataclass(frozen=True)
class Customer:
    email: str
    tier: str
    country: str
    ageDays: int


@dataclass(frozen=True)
class Event:
    id: str
    kind: str
    time: str
    merchant: str
    channel: str
    totalCents: int
    risk: int | None
    customer: Customer
    tags: list[str]
    parcels: list[Parcel]
    attempts: list[Attempt]

    @property
    def items(self) -> list[Item]:
        return [item for parcel in self.parcels for item in parcel.items]


# Traffic


def make_item(rng: Random) -> Item:
    number, list_cents = rng.randrange(len(SKUS)), int(10 ** rng.uniform(2.5, 5.2))
    return Item(
        sku=SKUS[number],
        title=f"{rng.choice(ADJECTIVES)} {rng.choice(NOUNS)} {rng.choice('SMLX')}{number % 90}",
        category=CATEGORIES[number // 250],
        qty=rng.choices([1, 2, 3, 5, 12], [70, 15, 8, 5, 2])[0],
        cents=list_cents * rng.choices([100, 90, 70, 40], [80, 12, 6, 2])[0] // 100,
        listCents=list_cents,
    )


def make_attempt(rng: Random, status: str, cents: int) -> Attempt:
    method = rng.choice(METHODS)
    return Attempt(method, status, cents, f"4{rng.randrange(300):05}" if method == "card" else None)


def make_event(rng: Random, number: int) -> Event:
    home = rng.choice(COUNTRIES)
    parcels = [
        Parcel(
            country=home if rng.random() < 0.9 else rng.choice(COUNTRIES),
            express=rng.random() < 0.15,
            items=[make_item(rng) for _ in range(rng.choices([1, 2, 3, 6], [50, 25, 18, 7])[0])],
        )
        for _ in range(rng.choices([1, 2, 3], [75, 20, 5])[0])
    ]
    total = sum(item.qty * item.cents for parcel in parcels for item in parcel.items)
    statuses = ["declined"] * rng.choices([0, 1, 2, 4], [80, 12, 5, 3])[0]
    statuses += ["approved"] * (rng.random() < 0.93)
    email = f"Buyer{rng.randrange(10**5)}@{rng.choice(DOMAINS)}"
    return Event(
        id=f"ev-{number:08}",
        kind=rng.choice(KINDS),
        time=(NOON + timedelta(seconds=rng.randrange(-12 * 3600, 12 * 3600))).isoformat(),
        merchant=rng.choice(MERCHANTS[: rng.choice([10, 200])]),
        channel=rng.choice(CHANNELS),
        totalCents=total + (rng.random() < 0.02),
        risk=rng.randrange(1000) if rng.random() < 0.85 else None,
        customer=Customer(
            email.upper() if rng.random() < 0.1 else email,
            rng.choice(TIERS),
            home,
            int(10 ** rng.uniform(0, 3.5)),
        ),
        tags=rng.sample(TAGS, rng.choice([0, 0, 1, 1, 2, 3])),
        parcels=parcels,
        attempts=[make_attempt(rng, status, total) for status in statuses],
    )


def envelope(rng: Random, event: Event) -> dict[str, str]:
    """What has no value is left out, and some senders indent."""
    body = asdict(event, dict_factory=lambda pairs: {k: v for k, v in pairs if v is not None})
    if rng.random() < 0.2:
        return {"id": event.id, "domain": "json", "body": json.dumps(body, indent=2)}
    return {"id": event.id, "domain": "json", "body": json.dumps(body, separators=(",", ":"))}


# Rules

E = "Body.Data"
ITEMS = f"{E}.parcels.Item[] AS P, P.items.Item[] AS I"
ATTEMPTS = f"{E}.attempts.Item[] AS A"

Rule = tuple[str, Callable[[Event], bool]]
TEMPLATES: list[Callable[[Random], Rule]] = []


def template(make: Callable[[Random], Rule]) -> Callable[[Random], Rule]:
    TEMPLATES.append(make)
    return make


@template
def merchant_feed(rng: Random) -> Rule:
    merchant, kinds = rng.choice(MERCHANTS), rng.sample(sorted(set(KINDS)), 2)
    return (
        f"{E}.merchant = '{merchant}' AND {E}.kind IN {listed(kinds)}",
        lambda e: e.merchant == merchant and e.kind in kinds,
    )


@template
def costly_item(rng: Random) -> Rule:
    category, least = rng.choice(CATEGORIES), rng.randrange(50, 150) * 1000
    return (
        f"FOR ANY {ITEMS} (I.category = '{category}' AND I.cents > {least})",
        lambda e: any(it.category == category and it.cents > least for it in e.items),
    )


@template
def express_goods(rng: Random) -> Rule:
    countries, category = rng.sample(COUNTRIES, 3), rng.choice(CATEGORIES)
    return (
        (
            f"FOR ANY {E}.parcels.Item[] AS P (P.express AND P.country IN {listed(countries)} "
            f"AND FOR ANY P.items.Item[] AS I (I.category = '{category}'))"
        ),
        lambda e: any(
            p.express and p.country in countries and any(it.category == category for it in p.items)
            for p in e.parcels
        ),
    )


@template
def repeated_declines(rng: Random) -> Rule:
    method, count, channel = rng.choice(METHODS), rng.randint(2, 3), rng.choice(CHANNELS)
    return (
        (
            f"{E}.channel = '{channel}' AND (SELECT COUNT(*) FROM {ATTEMPTS} "
            f"WHERE A.status = 'declined' AND A.method = '{method}') >= {count}"
        ),
        lambda e: (
            e.channel == channel
            and sum(a.status == "declined" and a.method == method for a in e.attempts) >= count
        ),
    )


@template
def never_approved(rng: Random) -> Rule:
    least, country = rng.randrange(1, 200) * 500, rng.choice(COUNTRIES)
    return (
        (
            f"NOT EXISTS(SELECT * FROM {ATTEMPTS} WHERE A.status = 'approved') "
            f"AND {E}.totalCents > {least} AND {E}.customer.country = '{country}'"
        ),
        lambda e: (
            all(a.status != "approved" for a in e.attempts)
            and e.totalCents > least
            and e.customer.country == country
        ),
    )


@template
def limit_by_tier(rng: Random) -> Rule:
    basic, plus, other = sorted(rng.randrange(40, 200) * 10_000 for _ in range(3))
    return (
        (
            f"{E}.totalCents > CASE {E}.customer.tier WHEN 'basic' THEN {basic} "
            f"WHEN 'plus' THEN {plus} ELSE {other} END"
        ),
        lambda e: e.totalCents > {"basic": basic, "plus": plus}.get(e.customer.tier, other),
    )


@template
def mail_domain(rng: Random) -> Rule:
    domain = rng.choice(DOMAINS)
    return (
        f"LOWER({E}.customer.email) LIKE '%@{domain}'",
        lambda e: e.customer.email.lower().endswith(f"@{domain}"),
    )


@template
def title_words(rng: Random) -> Rule:
    first, second = rng.choice(ADJECTIVES).lower(), rng.choice(NOUNS).lower()
    expression = re.compile(f"{first}.*{second}")
    return (
        f"FOR ANY {ITEMS} (LOWER(I.title) LIKE '%{first}%{second}%')",
        lambda e: any(expression.search(it.title.lower()) for it in e.items),
    )


@template
def recalled_goods(rng: Random) -> Rule:
    skus = rng.sample(SKUS, rng.randint(5, 40))
    return (
        f"EXISTS(SELECT I.sku FROM {ITEMS} WHERE I.sku IN {listed(skus)} AND I.qty >= 1)",
        lambda e: any(it.sku in skus for it in e.items),
    )


@template
def all_at_home(rng: Random) -> Rule:
    country, merchant = rng.choice(COUNTRIES), rng.choice(MERCHANTS[:10])
    return (
        (
            f"{E}.merchant = '{merchant}' AND FOR ALL {E}.parcels.Item[] AS P "
            f"(P.country = '{country}' AND NOT P.express)"
        ),
        lambda e: (
            e.merchant == merchant
            and all(p.country == country and not p.express for p in e.parcels)
        ),
    )


@template
def sent_abroad(rng: Random) -> Rule:
    country, days = rng.choice(COUNTRIES), rng.randrange(10, 400)
    return (
        (
            f"{E}.customer.ageDays < {days} AND FOR ANY {E}.parcels.Item[] AS P "
            f"(P.country <> {E}.customer.country AND P.country = '{country}')"
        ),
        lambda e: (
            e.customer.ageDays < days
            and any(e.customer.country != p.country == country for p in e.parcels)
        ),
    )


@template
def deep_discount(rng: Random) -> Rule:
    category = rng.choice(CATEGORIES)
    return (
        f"FOR ANY {ITEMS} (I.category = '{category}' AND I.cents * 2 < I.listCents)",
        lambda e: any(it.category == category and it.cents * 2 < it.listCents for it in e.items),
    )


@template
def wrong_total(rng: Random) -> Rule:
    channel, least = rng.choice(CHANNELS), rng.randrange(100) * 200
    return (
        (
            f"{E}.channel = '{channel}' AND {E}.totalCents > {least} "
            f"AND {E}.totalCents <> (SELECT SUM(I.qty * I.cents) FROM {ITEMS})"
        ),
        lambda e: (
            e.channel == channel
            and least < e.totalCents != sum(it.qty * it.cents for it in e.items)
        ),
    )


@template
def night_risk(rng: Random) -> Rule:
    hour, least = rng.randint(2, 5), rng.randrange(850, 990)
    return (
        (
            f"COALESCE({E}.risk, 500) > {least} "
            f"AND EXTRACT(HOUR FROM CAST({E}.time AS TIMESTAMP)) < {hour}"
        ),
        lambda e: (e.risk or 0) > least and datetime.fromisoformat(e.time).hour < hour,
    )


@template
def tagged(rng: Random) -> Rule:
    first, second = rng.sample(TAGS, 2)
    return (
        f"'{first}' IN ({E}.tags.Item[]) AND '{second}' IN ({E}.tags.Item[])",
        lambda e: first in e.tags and second in e.tags,
    )


@template
def card_range(rng: Random) -> Rule:
    prefix = f"4{rng.randrange(30):04}"
    return (
        f"FOR ANY {ATTEMPTS} (STARTSWITH(A.bin, '{prefix}') AND A.status = 'declined')",
        lambda e: any(
            (a.bin or "").startswith(prefix) and a.status == "declined" for a in e.attempts
        ),
    )


@template
def risk_band(rng: Random) -> Rule:
    high, days, tag = rng.randrange(940, 995), rng.randint(2, 30), rng.choice(TAGS)
    return (
        (
            f"CASE WHEN {E}.risk IS NULL THEN 'unscored' WHEN {E}.risk >= {high} THEN 'high' "
            f"WHEN {E}.customer.ageDays < {days} THEN 'new' ELSE 'low' END IN ('high', 'unscored') "
            f"AND '{tag}' IN ({E}.tags.Item[])"
        ),
        lambda e: (e.risk is None or e.risk >= high) and tag in e.tags,
    )


@template
def outlet(rng: Random) -> Rule:
    key = f"{rng.choice(MERCHANTS[:20])}/{rng.choice(CHANNELS)}"
    return (
        f"{E}.merchant || '/' || {E}.channel = '{key}' AND CARDINALITY({E}.parcels.Item[]) > 1",
        lambda e: f"{e.merchant}/{e.channel}" == key and len(e.parcels) > 1,
    )


def main() -> None:
    options = Arguments.parse(__doc__)
    rules = draw_rules(TEMPLATES, options)
    rng = Random(f"messages {options.seed}")
    events = [make_event(rng, number) for number in range(options.messages)]
    write_folder(
        options.out,
        CONFIG,
        {name: selector for name, (selector, _) in rules.items()},
        [envelope(rng, event) for event in events],
        sum(holds(event) for _, holds in rules.values() for event in events),
    )


if __name__ == "__main__":
    main()
