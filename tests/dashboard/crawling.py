"""Finds every URL of the site and every form on its pages, and records what the database holds."""

import itertools
import re
from html.parser import HTMLParser
from typing import NamedTuple

from django.apps import apps
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from experiments.models import Project


class Route(NamedTuple):
    name: str
    template: str
    """Such as /p/%(project)s/keys."""
    parameters: list

    def urls(self, samples):
        """One for each combination of the parameters' sample values."""
        unknown = set(self.parameters) - set(samples)
        assert not unknown, f"Give {unknown} of {self.template} sample values in test_access.py."
        for values in itertools.product(*(samples[name] for name in self.parameters)):
            yield self.template % dict(zip(self.parameters, values, strict=True))


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        expression = prefix + each.pattern.regex.pattern.removeprefix("^")
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, expression)
        elif each.callback.__name__ != "no_such_endpoint":
            for template, parameters in normalize(expression):
                yield Route(each.name, f"/{template}", parameters)


class _Forms(HTMLParser):
    """Fills in each POST form as a person in a hurry would, once for each named button."""

    def __init__(self, url):
        super().__init__()
        self.url, self.submissions = url, []
        self.action = self.select = self.textarea = None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, value = attributes.get("name"), attributes.get("value") or ""
        if tag == "form":
            posts = attributes.get("method", "").lower() == "post"
            self.action = attributes.get("hx-post") or (
                posts and (attributes.get("action") or self.url)
            )
            self.fields, self.buttons = {}, [{}]
        elif not self.action:
            return
        elif tag == "button" and name:
            self.buttons.append({name: value})
        elif tag == "select":
            self.select = name
        elif tag == "option" and (self.select not in self.fields or "selected" in attributes):
            self.fields[self.select] = value
        elif tag == "textarea" and name:
            self.textarea, self.fields[name] = name, "typed" if "required" in attributes else ""
        elif tag == "input" and name:
            self._fill(name, value, attributes)

    def _fill(self, name, value, attributes):
        kind, required = attributes.get("type"), "required" in attributes
        if kind in ("checkbox", "radio"):
            if "checked" in attributes or (required and name not in self.fields):
                self.fields[name] = value or "on"
        elif required and not value:
            typed = {"email": "typed@example.com", "address": "http://localhost/typed"}
            self.fields[name] = typed.get(name, "typed")
        else:
            self.fields[name] = value

    def handle_data(self, data):
        if self.textarea and data.strip():
            self.fields[self.textarea] = data.strip()

    def handle_endtag(self, tag):
        self.textarea = None
        if tag == "form" and self.action:
            self.submissions += [(self.action, self.fields | button) for button in self.buttons]
            self.action = None


def submissions(url, html):
    parser = _Forms(url)
    parser.feed(html)
    return parser.submissions


def browse(client):
    """Follows every link from the home page. Returns each address with its response."""
    seen, waiting = {}, ["/"]
    while waiting:
        if (url := waiting.pop()) not in seen:
            response = seen[url] = client.get(url)
            links = re.findall(r'<a [^>]*href="(/[^"?#]*)', text_of(response))
            waiting += [*links, response.get("Location", "/").partition("?")[0]]
    return seen


def text_of(response):
    content = b"".join(response) if response.streaming else response.content
    return f"{response.headers} {content.decode(errors='replace')}"


def rows(project=None):
    """Every row of Oddson's tables, or those that belong to one project."""
    found = {}
    for app in ("experiments", "dashboard"):
        for model in apps.get_app_config(app).get_models():
            table, path = model.objects.order_by("pk"), _path_to_project(model)
            if model.__name__ != "CacheEntry" and (path or not project):
                fields = [f.attname for f in model._meta.fields if f.name != "last_used_at"]
                table = table.filter(**{path: project.pk}) if project else table
                found[model.__name__] = list(table.values_list(*fields))
    return found


def _path_to_project(model):
    if model is Project:
        return "pk"
    for field in model._meta.fields:
        if field.is_relation and not field.null and (rest := _path_to_project(field.related_model)):
            return f"{field.name}__{rest}"
    return None
