"""What a reader must know of the windows themselves, whichever command used them."""

from bench.data.windows import Description
from bench.results.finding import Finding


def data_findings(data: Description) -> list[Finding]:
    findings = []
    if data.non_finite_windows:
        sentence = (
            f"{data.non_finite_windows} of {data.windows} windows hold NaN or infinite samples; "
            "they are kept."
        )
        findings.append(Finding("non-finite", "warning", sentence))
    if data.flat_channel_windows:
        sentence = (
            f"{data.flat_channel_windows} of {data.windows} windows have a flat channel; they are kept."
        )
        findings.append(Finding("flat-channel", "warning", sentence))
    return findings
