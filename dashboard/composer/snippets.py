"""Code to paste into an app, with one experiment's names. Every name goes in as a literal."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from experiments.audience import Audience, Rule
from experiments.definition import Definition

UNIT = "test-1"

_ORDER_VALUE = 19.9
_FLAG_TYPES: dict[type, tuple[str, str]] = {
    type(None): ("string", '""'),
    str: ("string", '""'),
    bool: ("boolean", "False"),
    int: ("integer", "0"),
    float: ("float", "0.0"),
    dict: ("object", "{}"),
    list: ("object", "[]"),
}


@dataclass(frozen=True)
class Snippet:
    name: str
    title: str
    code: str
    install: str = ""
    warning: str = ""


def snippets(definition: Definition, control: str, url: str) -> list[Snippet]:
    app = _App(definition, control, url)
    return [app.curl(), app.python(), app.node(), app.web_page(), app.open_feature()]


def example_attributes(definition: Definition) -> dict[str, Any]:
    """Attributes that match the audience where that is easy, so that a pasted snippet enrols."""
    attributes: dict[str, Any] = dict.fromkeys(definition.segments, "example")
    rules = definition.audience.rules if definition.audience else []
    for name in dict.fromkeys(rule.attribute for rule in rules):
        own = [rule for rule in rules if rule.attribute == name]
        guesses = [guess for rule in own for guess in _guesses(rule)]
        all_hold, one_holds = (Audience(match=each, rules=own).matcher() for each in ("all", "any"))
        attributes[name] = max(
            guesses, key=lambda it: (all_hold({name: it}), one_holds({name: it}))
        )
    return attributes


def _guesses(rule: Rule) -> Iterator[Any]:
    for value in rule.value[:3] if isinstance(rule.value, list) else [rule.value]:
        yield [value] if rule.op == "contains" and not isinstance(value, str) else value
        if isinstance(value, bool):
            yield not value
        elif not isinstance(value, str):
            yield from (value + 1, value - 1)
    yield from ("0.0.0-0", "999999") if rule.op.startswith("version_") else ("other", [])


def _json(value: Any) -> str:
    """Also JavaScript. Nothing in it can end a script element, or reorder the text around it."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(
        "\\u003c" if each == "<" else each if each.isprintable() else json.dumps(each)[1:-1]
        for each in text
    )


def _python(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_python(k)}: {_python(v)}' for k, v in value.items())}}}"
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value else text


class _App:
    """What every language's snippet does: ask for a variant, then report the events."""

    def __init__(self, definition: Definition, control: str, url: str) -> None:
        self.definition, self.control, self.url = definition, control, url
        self.key = definition.key
        self.attributes = example_attributes(definition)
        self.activation = definition.activation_event
        self.goal = definition.goal.event
        self.value = {"value": _ORDER_VALUE} if definition.goal.kind == "value" else {}
        self.keys = ", ".join(variant.key for variant in definition.variants[:4])
        self.keys += ", ..." if len(definition.variants) > 4 else ""

    def curl(self) -> Snippet:
        def call(path: str, body: dict[str, Any]) -> str:
            return (
                f"curl {shlex.quote(f'{self.url}/api/v1/{path}')} \\\n"
                '  -H "Authorization: Bearer $ODDSON_KEY" -H "Content-Type: application/json" \\\n'
                f"  -d {shlex.quote(_json(body))}"
            )

        def track(event: str, **more: Any) -> str:
            return call("events", {"events": [{"unit": UNIT, "event": event, **more}]})

        visit = {"experiment": self.key, "unit": UNIT, **self._with_attributes()}
        steps = self._steps(
            "#",
            call("allocate", visit),
            track(self.activation or ""),
            track(self.goal, **self.value),
        )
        return Snippet("curl", "curl", steps)

    def python(self) -> Snippet:
        options = _keywords(fallback=self.control, **self._with_attributes())
        code = (
            f"import os\nfrom oddson_client import Client\n\n{self._python_client()}\n\n"
            + self._python_steps(f"variant = oddson.variant({_python(self.key)}, unit{options})")
        )
        return Snippet("python", "Python", code, "pip install ./clients/python")

    def node(self) -> Snippet:
        options = f"url: {_json(self.url)}, key: process.env.ODDSON_KEY"
        code = (
            'import { Oddson } from "oddson-client";\n\n'
            f"const oddson = new Oddson({{ {options} }});\n"
            f"const unit = {_json(UNIT)}; // your user's id\n\n"
            + self._javascript_steps("oddson.", ["unit"], "")
        )
        return Snippet("node", "Node", code, "npm install --install-links ./clients/js")

    def web_page(self) -> Snippet:
        steps = self._javascript_steps("window.oddson?.", [], f" ?? {_json(self.control)}")
        body = "\n".join(f"  {line}".rstrip() for line in steps.split("\n"))
        source = self.url.replace('"', "%22") + "/oddson.js"
        code = (
            f'<script defer src="{source}" data-key="BROWSER_KEY"></script>\n'
            f'<script type="module">\n{body}\n</script>'
        )
        closed = "Web pages may not ask for this experiment yet. Allow that under Setup."
        return Snippet("web", "Web page", code, warning="" if self.definition.browser else closed)

    def open_feature(self) -> Snippet:
        kinds = [_FLAG_TYPES[type(variant.payload)] for variant in self.definition.variants]
        kind, default = kinds[0]
        context = f"unit, {_python(self.attributes)}" if self.attributes else "unit"
        code = (
            "import os\n"
            "from oddson_client import Client\n"
            "from openfeature import api\n"
            "from openfeature.contrib.provider.ofrep import OFREPProvider\n"
            "from openfeature.evaluation_context import EvaluationContext\n\n"
            'headers = {"X-API-Key": os.environ["ODDSON_KEY"]}\n'
            f"provider = OFREPProvider({_python(self.url)}, headers_factory=lambda: headers)\n"
            "api.set_provider(provider)\n"
            f"{self._python_client()}\n\n"
        ) + self._python_steps(
            f"context = EvaluationContext({context})\n"
            f"flag = api.get_client().get_{kind}_details({_python(self.key)}, {default}, context)\n"
            f"variant = flag.variant or {_python(self.control)}"
        )
        mixed = (
            "OpenFeature needs every variant's payload to be of one type, and these differ. "
            "Some units would be counted for a variant that they never saw."
        )
        warning = mixed if len({kind for kind, _ in kinds}) > 1 else ""
        install = "pip install openfeature-provider-ofrep ./clients/python"
        return Snippet("openfeature", "OpenFeature", code, install, warning)

    def _with_attributes(self) -> dict[str, Any]:
        return {"attributes": self.attributes} if self.attributes else {}

    def _steps(self, comment: str, ask: str, activate: str, convert: str) -> str:
        steps = [
            f"{comment} Which variant to show: {self.keys}\n{ask}",
            *([f"{comment} When it is really seen\n{activate}"] if self.activation else []),
            f"{comment} When the unit reaches the goal\n{convert}",
        ]
        return "\n\n".join(steps)

    def _python_client(self) -> str:
        return (
            f'oddson = Client({_python(self.url)}, os.environ["ODDSON_KEY"])\n'
            f"unit = {_python(UNIT)}  # your user's id"
        )

    def _python_steps(self, ask: str) -> str:
        return self._steps(
            "#",
            ask,
            f"oddson.track({_python(self.activation)}, unit)",
            f"oddson.track({_python(self.goal)}, unit{_keywords(**self.value)})",
        )

    def _javascript_steps(self, client: str, shorthand: list[str], otherwise: str) -> str:
        def call(method: str, name: str | None, **options: Any) -> str:
            fields = ", ".join([*shorthand, *(f"{k}: {_json(v)}" for k, v in options.items())])
            return f"{client}{method}({_json(name)}{f', {{ {fields} }}' if fields else ''})"

        ask = call("variant", self.key, fallback=self.control, **self._with_attributes())
        return self._steps(
            "//",
            f"const variant = await {ask}{otherwise};",
            f"{call('track', self.activation)};",
            f"{call('track', self.goal, **self.value)};",
        )


def _keywords(**options: Any) -> str:
    return "".join(f", {name}={_python(value)}" for name, value in options.items())
