"""The worker's replies. They are untrusted, so each is checked against one of these."""

from typing import Literal

from pydantic import BaseModel, Field, PositiveInt

from bench.sandbox.process import Failure, Reply


class SolverFile(BaseModel):
    """What the server's first step finds in one Python file."""

    file: str
    failure: Failure | None = None  # of its import
    name: str = ""  # empty if the file has no Solver
    combinations: int = 1  # of its parameters
    trains: bool = False


class IngestReply(Reply):
    solvers: list[SolverFile] = []


class Answer(BaseModel):
    """What one call of `predict` returned, or raised."""

    failure: Failure | None = None
    shape: tuple[int, ...] = ()
    dtype: str = ""  # only if the values could not be read
    values: list[float] = Field(default_factory=list)  # empty unless the result is numeric and small


class AnswersReply(Reply):
    answers: list[Answer] = Field(default_factory=list)


class VersionsReply(Reply):
    versions: dict[str, str] = {}


class FoundForm(BaseModel):
    """The fields of the worker's `InputForm`."""

    shapes: dict[Literal["eeg", "fnirs"], tuple[PositiveInt, PositiveInt]] = Field(
        {"eeg": (1, 1)}, min_length=1
    )
    library: str = "numpy"
    dtype: str = "float64"
    axes: str = "plain"
    separate: bool = False
    unit: Literal["uV", "V"] = "uV"


class DiscoveryReply(VersionsReply):
    """How a model of any format is called, and how it answers."""

    no_model: str = ""  # why the file is no model, as the end of the sentence "FILE ..."
    form: FoundForm = FoundForm()
    refusal: Failure | None = None  # what it raised for that form, if it took none
    declared: bool = False  # it states the shape of its input
    sfreq: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    output: Literal["classes", "scores", "probability", "logit"] = "classes"
    labels: list[str] = []
    all_labels: bool = False  # if not, they are only those that it was seen to give


class StateReply(Reply):
    sizes: list[int] = []  # the large whole numbers and lengths that the session holds
    non_finite: int = 0  # how many of its numbers and arrays hold NaN or infinity


class TableSize(BaseModel):
    rows: int
    labelled: bool  # the model also holds a class for each row
    weighted: bool  # it holds weights of both signs for each row, as a kernel machine does


class TablesReply(Reply):
    tables: list[TableSize] = []


class RowReply(Reply):
    place: tuple[int, int] | None = None  # the table, and its row
