"""Results as text for a terminal."""

from experiments.results.document import ResultsDocument, VariantResult


def as_text(results: ResultsDocument) -> str:
    is_rate = results.goal.kind == "conversion"
    header = ["Variant", "Units", "Conversions", "Rate" if is_rate else "Per unit"]
    rows = [[*header, "95% interval", "Lift", "P(best)"]]
    rows += [_row(variant, "{:.2%}" if is_rate else "{:,.4g}") for variant in results.variants]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in rows
    ]
    findings = (finding.summary for finding in results.health)
    return "\n".join([results.verdict.summary, "", *lines, *findings])


def _row(variant: VariantResult, number: str) -> list[str]:
    lift = f"{variant.lift.estimate:+.1%}" if variant.lift else ""
    return [
        variant.name,
        f"{variant.units:,}",
        f"{variant.conversions:,}",
        number.format(variant.mean),
        " to ".join(map(number.format, variant.interval)),
        "control" if variant.control else lift,
        "retired" if variant.retired else _chance(variant.prob_best),
    ]


def _chance(probability: float) -> str:
    if 0.001 <= probability <= 0.999:
        return f"{probability:.1%}"
    return ">99.9%" if probability > 0.5 else "<0.1%"
