"""Tags for the frame around every page."""

from django import template
from django.template.context import RequestContext
from django.urls import reverse
from django.utils.html import format_html

register = template.Library()


@register.simple_tag(takes_context=True)
def nav_link(context: RequestContext, label: str, name: str, *args: str, also: str = "") -> str:
    """A link that is marked as current on its own page and on the pages named in `also`."""
    href, match = reverse(name, args=args), context.request.resolver_match
    if match and match.url_name in (name, *also.split()):
        return format_html('<a href="{}" aria-current="page">{}</a>', href, label)
    return format_html('<a href="{}">{}</a>', href, label)
