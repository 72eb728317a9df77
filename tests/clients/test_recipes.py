"""The recipes, as they are printed. They use the database, so no browser may run beside them."""

import os
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

from django.contrib import auth
from django.http import HttpResponse
from django.utils.module_loading import import_string

from tests.clients.examples import CHECKOUT, EMAIL, EXAMPLES, HEADLINES
from tests.support.processes import wait_for


def load(place, **names):
    """A recipe's functions. Its client waits as long as a busy test machine needs."""
    exec("\n".join(EXAMPLES[place]).replace('_KEY"])', '_KEY"], timeout=20)'), names)
    return SimpleNamespace(**names)


def end_soon(live, key):
    wait = datetime.now(UTC) + timedelta(seconds=1)
    live.edit(key, ends_at=wait.isoformat())
    wait_for(lambda: live.get(f"/experiments/{key}")["status"] == "shipped")


def test_the_checkout_recipe(live, app_environment, settings, transactional_db, rf, client):
    live.create(metrics=[{"event": "purchase", "kind": "value"}])
    shop = load(CHECKOUT, os=os, MIDDLEWARE=[])
    settings.ODDSON = shop.ODDSON | {"timeout": 20}
    user = auth.get_user_model().objects.create(email="buyer@example.com")
    order = SimpleNamespace(number=7, total=Decimal("59.90"), user_id=user.pk)

    def buy(request):
        colour = shop.button_colour(request)
        auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
        assert shop.button_colour(request) == colour
        shop.order_paid(request, order)
        shop.order_paid(request, order)
        return HttpResponse()

    request = rf.get("/")
    request.session, request.user = client.session, auth.models.AnonymousUser()
    import_string(shop.MIDDLEWARE[0])(buy)(request)
    shop.order_refunded(order, SimpleNamespace(number=1, amount=Decimal("9.90")))
    wait_for(lambda: sum(v["total"] for v in live.results()["metrics"][0]["variants"]) == 50)
    assert live.totals() == (1, 1)
    shop.order_refunded(order, SimpleNamespace(number=2, amount=Decimal(50)))
    live.wait_for_totals(1, 0)


def test_the_headline_recipe(live, app_environment):
    cms = load(HEADLINES)
    now = datetime.now(UTC)
    story, other = (
        SimpleNamespace(id=n, headlines=["Dull", "Gripping"], published_at=now) for n in (1, 2)
    )
    for article in (story, story, other):
        cms.publish(article)
    clicks = 0
    for reader in range(120):
        cms.headline(other, reader, "Mozilla/5.0")
        if cms.headline(story, reader, "Mozilla/5.0") == "Gripping":
            cms.clicked(story, reader)
            clicks += 1
    live.wait_for_totals(120, clicks, "headline-1")
    live.wait_for_totals(120, 0, "headline-2")

    end_soon(live, "headline-1")
    wait_for(lambda: {cms.headline(story, reader, None) for reader in range(20)} == {"Gripping"})


def test_the_email_recipe(live, app_environment):
    mailer, mails = load(EMAIL), []
    campaign = SimpleNamespace(
        key="spring-sale",
        subjects=["Dull", "Gripping"],
        starts_at=datetime.now(UTC),
        unsent=lambda: sorted(set(range(3000)) - {unit for unit, _ in mails}),
        send=lambda unit, subject: mails.append((unit, subject)),
    )
    mailer.send_first_wave(campaign)
    mailer.send_first_wave(campaign)
    first_wave = len(mails)
    clickers = [unit for unit, subject in mails if subject == "Gripping" and unit % 3 == 0]
    for unit in clickers:
        mailer.link_clicked(campaign, unit)
    assert 200 < first_wave < 400
    assert not mailer.send_the_rest(campaign)
    live.wait_for_totals(first_wave, len(clickers), campaign.key)

    end_soon(live, campaign.key)
    wait_for(lambda: mailer.send_the_rest(campaign))
    assert sorted(unit for unit, _ in mails) == list(range(3000))
    assert {subject for _, subject in mails[first_wave:]} == {"Gripping"}
