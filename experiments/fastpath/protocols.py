"""Every endpoint of the fast path."""

from experiments.fastpath import native, ofrep, script, segment

ROUTES = [*native.ROUTES, *ofrep.ROUTES, *segment.ROUTES, *script.ROUTES]
