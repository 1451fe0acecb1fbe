"""The artefact controls, as result.json and audit.json hold them."""

from pydantic import BaseModel

# By the code of its finding, what each control reads.
CONTROL_TITLES = {"eyes": "eye movements", "muscle": "muscle", "before-cue": "the signal before the cue"}
SCORES_ALONE = {
    "eyes": "eye movements alone score",
    "muscle": "muscle alone scores",
    "before-cue": "the signal before the cue alone scores",
}


class ControlScore(BaseModel):
    """A small decoder of something that should not carry the task, under the same folds as the others."""

    signal: str  # the channels and frequencies that it read
    score: float  # in the result's metric, as are the next three
    ci95: tuple[float, float]
    chance: float
    subjects: dict[str, float]
    windows: int  # that it was tested on
    # How far its balanced accuracy lies on the way from chance (0) to a perfect score (1).
    lead: float
    above_chance: bool  # on these windows, whether or not the interval for new people says so
    rivals: list[str] = []  # the decoders of whose lead it reaches a good part; any makes a finding


class Controls(BaseModel):
    """Each control is in one of the two tables, under the code of its finding."""

    scores: dict[str, ControlScore] = {}
    skipped: dict[str, str] = {}  # why the data cannot tell
