"""The sample project's experiments. Only causes are written here; the results are computed."""

from typing import Any

from oddson.demo.world import Habit, Sample


def _variant(key: str, name: str, **payload: Any) -> dict[str, Any]:
    return {"key": key, "name": name, "payload": payload or None}


def _within_a_day(event: str, **settings: Any) -> dict[str, Any]:
    return {"event": event, "window_hours": 24, **settings}


def _sale_week(day: float) -> float:
    return 2.5 if 6 <= day < 11 else 1 - day / 80


WINNER = Sample(
    {
        "key": "checkout-button",
        "name": "Checkout button",
        "hypothesis": "A button that says what comes next makes more shoppers finish.",
        "mode": "learn",
        "variants": [
            _variant("control", "Continue", label="Continue"),
            _variant("pay-securely", "Pay securely", label="Pay securely"),
            _variant("buy-now", "Buy now", label="Buy now"),
        ],
        "goal": _within_a_day("checkout_completed"),
        "metrics": [_within_a_day("account_created")],
        "segments": ["device", "country"],
        "min_units": 1000,
        "traffic": 0.5,
        "owner": "Checkout team",
        "tags": ["checkout", "wording"],
    },
    habits=(
        Habit("checkout_completed", {"control": 0.1, "pay-securely": 0.135, "buy-now": 0.095}),
        Habit("account_created", {"control": 0.04}),
    ),
    daily_units=1000,
    days_ago=20,
    edits={3: {"traffic": 1}},
)

TIE = Sample(
    {
        "key": "product-photos",
        "name": "Product photos",
        "hypothesis": "Photos of products in use lead to more carts than studio shots do.",
        "mode": "fixed",
        "variants": [_variant("control", "Studio"), _variant("in-use", "In use")],
        "goal": _within_a_day("added_to_cart"),
        "thresholds": {"min_effect": 0.1},
        "owner": "Catalogue team",
        "tags": ["catalogue"],
    },
    habits=(Habit("added_to_cart", {"control": 0.35, "in-use": 0.35}),),
    daily_units=1000,
    days_ago=44,
    decided_on=16,
    lesson="We keep the studio photos: a new shoot needed 10% more carts to pay for itself.",
)

REVENUE = Sample(
    {
        "key": "free-shipping",
        "name": "Free shipping threshold",
        "hypothesis": "A higher threshold loses a few orders, and makes the others larger.",
        "mode": "learn",
        "variants": [
            _variant("control", "Free from 35", threshold=35),
            _variant("from-60", "Free from 60", threshold=60),
        ],
        "goal": _within_a_day("purchase", kind="value", cap=400),
        "metrics": [_within_a_day("purchase")],
        "owner": "Checkout team",
        "tags": ["checkout", "pricing"],
    },
    habits=(Habit("purchase", {"control": 0.12, "from-60": 0.11}, {"control": 46, "from-60": 66}),),
    daily_units=900,
    days_ago=34,
    decided_on=15,
    lesson="Judge prices by revenue: counting orders would have hidden how much they grew.",
)

GUARDRAIL = Sample(
    {
        "key": "newsletter-prompt",
        "name": "Newsletter prompt",
        "hypothesis": "A bolder prompt wins subscribers without driving visitors away.",
        "mode": "learn",
        "variants": [
            _variant("control", "Footer link"),
            _variant("banner", "Banner"),
            _variant("pop-up", "Pop-up"),
        ],
        "goal": _within_a_day("subscribed"),
        "guardrails": [_within_a_day("bounced", direction="down")],
        "owner": "Growth team",
        "tags": ["email"],
    },
    habits=(
        Habit("subscribed", {"control": 0.04, "banner": 0.043, "pop-up": 0.06}),
        Habit("bounced", {"control": 0.15, "banner": 0.15, "pop-up": 0.26}),
    ),
    daily_units=700,
    days_ago=10,
)

DRIFT = Sample(
    {
        "key": "search-ranking",
        "name": "Search ranking, through a sale",
        "hypothesis": "Best sellers first beats newest first. A sale in the second week more "
        "than doubles every rate, which must not pass for a difference between variants.",
        "min_units": 2000,
        "variants": [_variant("control", "Newest first"), _variant("popular", "Best sellers")],
        "goal": _within_a_day("result_opened"),
        "segments": ["device"],
        "owner": "Catalogue team",
        "tags": ["catalogue", "search"],
    },
    habits=(Habit("result_opened", {"control": 0.12, "popular": 0.155}),),
    daily_units=800,
    days_ago=27,
    season=_sale_week,
    decided_on=18,
    lesson="The sale moved both variants alike, so they were compared period by period.",
)

DRAFT = Sample(
    {
        "key": "delivery-estimate",
        "name": "Delivery estimate",
        "hypothesis": "A date on the product page reassures more than a number of days.",
        "variants": [
            _variant("control", "In 2 to 4 days"),
            _variant("date", "By Thursday", format="weekday"),
        ],
        "goal": _within_a_day("purchase"),
        "audience": {"rules": [{"attribute": "country", "op": "in", "value": ["DE", "FR"]}]},
        "owner": "Catalogue team",
        "tags": ["catalogue"],
    },
)

HISTORY = (TIE, REVENUE, DRIFT, WINNER, GUARDRAIL)

LIVE = Sample(
    {
        "key": "headline",
        "name": "Live: home page headline",
        "hypothesis": "Watch traffic move to the headline that earns the most clicks.",
        "variants": [
            _variant("control", "Welcome to the shop", text="Welcome to the shop"),
            _variant("new-in", "New in this week", text="New in this week"),
            _variant("free-returns", "Free returns, always", text="Free returns, always"),
        ],
        "goal": {"event": "headline_clicked", "window_hours": 1 / 120},
        # An even split for long enough that the viewer arrives before it moves.
        "min_units": 250,
        "segments": ["device"],
        "owner": "Growth team",
        "tags": ["live", "wording"],
    },
    habits=(Habit("headline_clicked", {"control": 0.1, "new-in": 0.11, "free-returns": 0.17}),),
)
