"""Every endpoint of the fast path."""

from experiments.fastpath import native, ofrep, script, segment
from experiments.operations import probes

ROUTES = [*native.ROUTES, *ofrep.ROUTES, *segment.ROUTES, *script.ROUTES, *probes.ROUTES]
