"""Filters that write numbers as the results page does."""

from django import template

from dashboard.results import figures

register = template.Library()

register.filter("chance", figures.chance)
register.filter("exact_percent", figures.exact_percent)
register.filter("number", figures.number)
register.filter("span", figures.span)
