"""P(best) and expected loss of independent Beta variables, by quadrature.

With f and F the densities and distribution functions,

    P(k is best) = integral of f[k] * product of F[j] over j != k
    loss[k]      = E[the highest rate] - E[rate k]

The integrals run over the logit of the rate, where every Beta is smooth and has one peak. Nothing
below the highest of the variants' lower tails can be the maximum, so the panels start there, each
as wide as the narrowest variant that still has mass allows. The error stays below 1e-9.
"""

import math

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike
from scipy.special import betainc, betaln, expit, log_expit

from bandit.arrays import MAX_UNITS, Floats, numbers, require_shape

MIN_SHAPE = 1e-7
TAIL = 27.0  # a density ends where it has fallen to exp(-TAIL) of its peak
ORDER = 20  # nodes per panel
PANEL_SPREADS = 3.0  # a panel's width, in standard deviations
BEND = 30.0  # beyond this logit, every log density is a straight line
BEND_WIDTH = 3.0
UNDERFLOW = 600.0  # a logit whose rate is about to round to 0


def _panel_rule() -> tuple[Floats, Floats, Floats]:
    """Gauss-Legendre nodes and weights on [0, 1], and the matrix that integrates up to each."""
    nodes, weights = legendre.leggauss(ORDER)
    basis = np.linalg.inv(legendre.legvander(nodes, ORDER - 1))
    partial = legendre.legval(nodes, legendre.legint(basis, lbnd=-1))
    return (nodes + 1) / 2, weights / 2, partial / 2


NODES, WEIGHTS, PARTIAL = _panel_rule()


def prob_best(alpha: ArrayLike, beta: ArrayLike) -> Floats:
    """The probability that each Beta(alpha[k], beta[k]) is the highest."""
    return prob_best_and_loss(alpha, beta)[0]


def expected_loss(alpha: ArrayLike, beta: ArrayLike) -> Floats:
    """How much rate is given up, on average, by choosing each variant rather than the best."""
    return prob_best_and_loss(alpha, beta)[1]


def prob_best_and_loss(alpha: ArrayLike, beta: ArrayLike) -> tuple[Floats, Floats]:
    """`prob_best` and `expected_loss` for the price of one."""
    a, b = numbers("alpha", alpha), numbers("beta", beta)
    if a.ndim != 1 or not a.size:
        raise ValueError(f"alpha must hold one number per variant, but has shape {a.shape}")
    require_shape("beta", b.shape, a.shape)
    if min(a.min(), b.min()) < MIN_SHAPE or max(a.max(), b.max()) > MAX_UNITS:
        raise ValueError(f"alpha and beta must be above 0: from {MIN_SHAPE:g} to {MAX_UNITS:g}")
    return integrate(a, b)


def integrate(alpha: Floats, beta: Floats) -> tuple[Floats, Floats]:
    """`prob_best_and_loss` for parameters that are known to be valid."""
    peak = np.log(alpha / beta)
    spread = np.sqrt(1 / alpha + 1 / beta)
    reach = math.sqrt(2 * TAIL) * spread
    start = float((peak - reach - TAIL / alpha).max())
    ends = peak + reach + TAIL / beta - start
    contends = ends > 0
    a, b = alpha[contends], beta[contends]

    edges = _edges(start, spread[contends], ends[contends])
    widths = (edges[1:] - edges[:-1])[:, None]
    offsets = edges[:-1, None] + widths * NODES

    # Axes from here on: variant, panel, node.
    density = np.multiply.outer(a + b, _log_rate_ratio(start, offsets))
    if start < 0:
        density += np.multiply.outer(a, offsets)
    else:
        density -= np.multiply.outer(b, offsets)
    density -= density.max(axis=(1, 2), keepdims=True)
    np.exp(np.maximum(density, -100, out=density), out=density)
    density *= widths

    below = _mass_below(a, b, start)
    panels = density @ WEIGHTS
    running = panels.cumsum(axis=1)
    norm = ((1 - below) / running[:, -1])[:, None]
    cdf = density @ PARTIAL
    cdf += (running - panels)[..., None]
    cdf *= norm[..., None]
    cdf += below[:, None, None]
    np.maximum(cdf, 1e-30, out=cdf)

    density /= cdf
    density = density.reshape(len(a), -1)
    all_below = cdf.prod(axis=0) * WEIGHTS
    wins = density @ all_below.ravel() * norm[:, 0]
    highest = density @ (all_below * expit(start + offsets)).ravel() @ norm[:, 0]

    chances = np.zeros(len(alpha))
    mass = wins.sum()
    chances[contends] = wins / mass
    return chances, np.maximum(highest / mass - alpha / (alpha + beta), 0)


def _edges(start: float, spreads: Floats, ends: Floats) -> Floats:
    """Panel edges, as distances from `start`."""
    edge, edges = 0.0, [0.0]
    # The highest of many variants is more sharply peaked than any one of them.
    steps = PANEL_SPREADS / (1 + 0.15 * math.log(len(spreads))) * spreads
    for step, end in sorted(zip(steps.tolist(), ends.tolist(), strict=True)):
        while edge < end:
            edge += min(step, max(BEND_WIDTH, (abs(start + edge) - BEND) / 2))
            edges.append(edge)
    return np.array(edges)


def _log_rate_ratio(start: float, offsets: Floats) -> Floats:
    """log(x / x at `start`), where x is the rate or its complement, whichever is larger there.

    A billion units multiply any rounding here by a billion. Variants that narrow lie close to
    `start`, where the ratio can be had without subtracting two logarithms.
    """
    if start < 0:
        start, offsets = -start, -offsets
    near = np.minimum(np.maximum(offsets, -1), 1)
    precise = -np.log1p(expit(-start) * np.expm1(-near))
    ratio: Floats = np.where(
        near == offsets, precise, log_expit(start + offsets) - log_expit(start)
    )
    return ratio


def _mass_below(alpha: Floats, beta: Floats, logit: float) -> Floats:
    if logit > 0:
        return 1 - _mass_below(beta, alpha, -logit)
    mass: Floats
    if logit < -UNDERFLOW:
        mass = np.exp(alpha * logit - np.log(alpha) - betaln(alpha, beta))
    else:
        mass = betainc(alpha, beta, expit(logit))
    return mass
