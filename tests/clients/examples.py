"""The examples in the pages on connecting an app."""

import re

from tests.support.processes import ROOT

PAGES = ["integrating", "clients", "protocols", "targeting"]
CHECKOUT = ("integrating", "Recipe: a checkout with sign-in and refunds")
HEADLINES = ("integrating", "Recipe: headline tests that ship themselves")
EMAIL = ("integrating", "Recipe: an email send")


def read_examples():
    """The code blocks under each (page, heading)."""
    examples = {}
    for page in PAGES:
        for section in (ROOT / "docs" / f"{page}.md").read_text().split("\n## "):
            if blocks := re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S):
                examples[page, section.partition("\n")[0]] = blocks
    return examples


EXAMPLES = read_examples()
