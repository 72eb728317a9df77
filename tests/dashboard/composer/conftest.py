from html.parser import HTMLParser

import pytest


class Form(HTMLParser):
    """The experiment form on a page, as a browser would fill and send it."""

    def __init__(self, client, path, response=None):
        super().__init__()
        self.client, self.path = client, path
        self.values, self.locked, self.errors = {}, set(), {}
        self._in_form = self._in_template = False
        self._textarea = self._select = self._error = None
        response = response or client.get(path)
        assert response.status_code == 200
        self.html = response.content.decode()
        self.feed(self.html)

    def __getitem__(self, name):
        return self.values[name][-1]

    def type(self, typed):
        """None clears a checkbox."""
        for name, value in typed.items():
            assert name not in self.locked, f"{name} cannot be typed in"
            self.values[name] = (
                [] if value is None else value if isinstance(value, list) else [value]
            )
        return self

    def add(self, rows, **typed):
        number = str(len(self.values.setdefault(rows, [])) + 100)
        self.values[rows].append(number)
        return self.type({f"{rows}-{number}-{name}": value for name, value in typed.items()})

    def post(self, path=None):
        crlf = {
            name: [each.replace("\r\n", "\n").replace("\n", "\r\n") for each in values]
            for name, values in self.values.items()
        }
        return self.client.post(path or self.path, crlf)

    def save(self):
        response = self.post()
        assert response.status_code == 302, Form(self.client, self.path, response).errors
        return response

    def refused(self):
        return Form(self.client, self.path, self.post())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name")
        self._in_form |= tag == "form" and attributes.get("class") == "composer"
        self._in_template |= tag == "template"
        if not self._in_form or self._in_template:
            return
        if attributes.get("class") == "error" or attributes.get("id") == "faults":
            self._error = attributes.get("id", "list").removeprefix("id_").removesuffix("_error")
        if {"disabled", "readonly"} & set(attributes):
            self.locked.add(name)
        if "disabled" in attributes:
            return
        if tag == "input" and attributes["type"] in ("checkbox", "radio"):
            if "checked" in attributes:
                self.values[name] = [attributes.get("value", "on")]
        elif tag == "input":
            self.values.setdefault(name, []).append(attributes.get("value", ""))
        elif tag == "textarea":
            self._textarea = name
        elif tag == "select":
            self._select = name
        elif tag == "option" and self._select and "selected" in attributes:
            self.values[self._select] = [attributes["value"]]
        elif tag == "option" and self._select:
            self.values.setdefault(self._select, [attributes["value"]])

    def handle_data(self, data):
        if self._textarea:
            self.values[self._textarea] = [data.removeprefix("\n")]
        elif self._error:
            self.errors[self._error] = (self.errors.get(self._error, "") + data).strip()

    def handle_endtag(self, tag):
        self._in_form &= tag != "form"
        self._in_template &= tag != "template"
        self._textarea = None
        if tag == "select":
            self._select = None
        if tag == ("div" if self._error == "faults" else "p"):
            self._error = None


@pytest.fixture
def open_form(editor):
    return lambda path, client=editor: Form(client, f"/p/shop/{path}")


@pytest.fixture
def new(open_form):
    """The form for a new experiment, with the three fields that it needs."""
    typed = {"name": "Checkout", "variants-1-name": "Green", "goal-event": "purchase"}
    return open_form("new").type(typed)


@pytest.fixture
def stored(project):
    from experiments.services.definitions import describe, find_experiment

    return lambda key="checkout", within=project: describe(find_experiment(within, key))


@pytest.fixture
def make(project):
    from experiments.definition import Definition
    from experiments.services import editing
    from tests.support.api import definition

    def create(start=False, **fields):
        shape = Definition.model_validate(definition(**fields))
        return editing.create(project, shape, actor="a test", start=start)[0]

    return create
