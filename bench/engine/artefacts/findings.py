"""What is said of a control that rivals a decoder."""

from bench.results.controls import SCORES_ALONE, Controls, ControlScore
from bench.results.finding import Finding

ADVICE = {
    "eyes": "--regress eyes gives the score that is left without them.",
    "muscle": "Compare a run with --band 1,20 on channels away from the rim.",
    "before-cue": "The class was known or the state differed before the cue, or the files were filtered "
    "backwards in time. Check the markers' timing and the order of the classes.",
}
_CREDITED_TO = {"eyes": "the brain", "muscle": "the brain", "before-cue": "a response to the cue"}


def artefact_findings(controls: Controls) -> list[Finding]:
    return [
        Finding(code, "warning", f"{rivalry(code, control)} {ADVICE[code]}")
        for code, control in controls.scores.items()
        if control.rivals
    ]


def rivalry(code: str, control: ControlScore) -> str:
    *others, last = control.rivals
    scores = f"scores of {', '.join(others)} and {last}" if others else f"score of {last}"
    return (
        f"{SCORES_ALONE[code].capitalize()} {control.score:.2f}, where chance is {control.chance:.2f}, "
        f"so the {scores} cannot be credited to {_CREDITED_TO[code]}."
    )
