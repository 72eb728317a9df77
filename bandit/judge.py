"""From a contest to a verdict: what is missing, what may be claimed, and how long it may take."""

import math
from dataclasses import dataclass, replace

from bandit import timing
from bandit.arrays import Floats, Kind
from bandit.counts import Counts, Sums
from bandit.outlook import days_to_claims
from bandit.posterior import fit_amounts
from bandit.traffic import WARM_UP_CONVERSIONS
from bandit.verdicts import CLAIMS, Contest, Reason, Status, Thresholds, Verdict, claim, contest


@dataclass(frozen=True)
class Judge:
    race: Contest
    closed: Counts
    kind: Kind
    sign: float
    thresholds: Thresholds

    def missing(self, min_units: float) -> Reason | None:
        """Why it is too early for any verdict, if it is."""
        race, among = self.race, self.race.ranking.among
        if self.closed.units.sum(axis=0)[among].min() < max(min_units, 1):
            return "units"
        if race.conversions(self.closed) < WARM_UP_CONVERSIONS * among.sum():
            return "conversions"
        if not self.closed.sums(self.kind).squares.any():
            return "no_values"
        if not race.posterior.linked_to(race.leader)[among].all():
            return "not_compared"
        return None

    def verdict(self, previous: Verdict | None) -> Verdict:
        leader = self.race.leader
        if not self.race.rivals.any():
            return Verdict("leading", leader, "no_rival")
        standing = previous.status if previous and previous.variant in (leader, None) else None
        status = claim(self.race, self.closed, self.thresholds, standing)
        if status in CLAIMS and not self._survives_timing(status, standing):
            return Verdict("leading", leader, "late_conversions")
        return Verdict(status, None if status == "no_difference" else leader)

    def _survives_timing(self, status: Status, standing: Status | None) -> bool:
        """Whether the claim stands once rivals are credited with what the window cut off."""
        factors = timing.allowance(self.closed, self.race.leader, self.sign)
        if (factors == 1).all():
            return True
        units, total, squares = self.closed.sums(self.kind)
        allowed = Sums(units, total * factors, squares * factors**2)
        posterior = fit_amounts(allowed)
        ranking = posterior.rank(self.race.ranking.among, self.sign)
        rerun = contest(allowed, posterior, ranking, self.sign)
        same_leader = rerun.leader == self.race.leader
        return same_leader and claim(rerun, self.closed, self.thresholds, standing) == status

    def with_outlook(
        self, verdict: Verdict, daily_units: Floats, wait: float, lag: float
    ) -> Verdict:
        """Add the days left: no sooner than `wait`, with the next windows closing after `lag`."""
        if (
            verdict.status in ("winner", "no_difference", "unhealthy")
            or verdict.reason in ("late_conversions", "not_compared", "no_values")
            or not (self.race.rivals.any() and self.closed.conversions.any())
        ):
            return verdict
        spans = days_to_claims(self.race, self.closed, daily_units, self.thresholds)
        safe, proven = (max(span + lag, wait) for span in spans)
        soonest = proven if verdict.status == "safe_to_ship" else min(safe, proven)
        return replace(
            verdict,
            days_left=soonest if math.isfinite(soonest) else None,
            days_to_winner=proven if math.isfinite(proven) else None,
        )
