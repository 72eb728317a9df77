"""The Django helper, in a small shop that talks to a real server."""

import pytest
from django.contrib import auth
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpResponse
from django.test import Client as Browser
from django.urls import path
from oddson_client.django import COOKIE, get_client

MODEL_BACKEND = "django.contrib.auth.backends.ModelBackend"


def basket(request):
    allocation = request.oddson.allocate("checkout", fallback="fallback")
    return HttpResponse(f"{allocation.variant} {allocation.reason}")


async def buy(request):
    await request.oddson.atrack("purchase")
    return HttpResponse(await request.oddson.avariant("checkout", fallback="fallback"))


def sign_in(request, name):
    user = auth.get_user_model().objects.get_or_create(email=f"{name}@example.com")[0]
    auth.login(request, user, MODEL_BACKEND)
    return HttpResponse(user.pk)


def sign_out(request):
    auth.logout(request)
    return HttpResponse()


urlpatterns = [
    path("about", lambda request: HttpResponse()),
    path("basket", basket),
    path("buy", buy),
    path("in/<name>", sign_in),
    path("out", sign_out),
]


@pytest.fixture
def visit(settings, transactional_db, live):
    live.create(variants=["control", *"bcdefghij"])
    settings.ROOT_URLCONF = __name__
    settings.AUTHENTICATION_BACKENDS = [MODEL_BACKEND]
    settings.ODDSON = {"url": live.url, "key": live.with_scope("server").key, "timeout": 20}
    settings.MIDDLEWARE = [
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "oddson_client.django.OddsonMiddleware",
    ]
    yield lambda browser, page, **options: browser.get(f"/{page}", **options).text
    get_client().close()


def test_signing_in_keeps_the_variant_and_counts_one_unit(visit, live):
    laptop, phone = Browser(), Browser()
    variant, reason = visit(laptop, "basket").split()
    assert (reason, visit(laptop, "basket")) == ("assigned", f"{variant} sticky")
    visit(laptop, "in/buyer")
    visit(phone, "in/buyer")
    assert visit(phone, "buy") == visit(laptop, "buy") == variant
    live.wait_for_totals(1, 1)


@pytest.mark.parametrize("signs_out", [True, False])
def test_two_people_on_one_device_stay_two(visit, live, signs_out):
    family = Browser()
    visit(family, "basket")
    visit(family, "in/first")
    get_client().flush(20)
    if signs_out:
        visit(family, "out")
        assert visit(family, "basket").endswith("assigned")
    visit(family, "in/second")
    visit(family, "buy")
    live.wait_for_totals(2, 1)


def test_a_cookie_cannot_name_a_user(visit, live):
    victim, forger = Browser(), Browser()
    forger.cookies[COOKIE] = visit(victim, "in/victim")
    visit(victim, "basket")
    assert visit(forger, "basket").endswith("assigned")
    assert forger.cookies[COOKIE].value.startswith("anon-")


def test_only_pages_that_ask_set_a_cookie_and_those_are_private(visit):
    about, basket = Browser().get("/about"), Browser().get("/basket", secure=True)
    assert (about.cookies, about.get("Cache-Control")) == ({}, None)
    assert (basket["Cache-Control"], basket["Vary"]) == ("private", "Cookie")
    assert basket.cookies[COOKIE]["secure"]


def test_crawlers_are_not_counted(visit):
    assert visit(Browser(), "basket", headers={"User-Agent": "Googlebot/2.1"}) == "control bot"


def test_missing_settings_are_named():
    with pytest.raises(ImproperlyConfigured, match="Add ODDSON"):
        get_client()
