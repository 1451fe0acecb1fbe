"""Which of the task's classes each answer of a model stands for."""

from dataclasses import dataclass

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.submission.replies import DiscoveryReply


@dataclass(frozen=True)
class Labelling:
    n_classes: int
    labels: tuple[str, ...] = ()  # the model's, in the order of the classes; none if it numbers them so
    open_ended: bool = False  # it may have classes that were not seen
    assumed: str = ""


def match_data(found: DiscoveryReply, classes: tuple[str, ...]) -> Labelling:
    """By name, whatever the case; else by number from 0; else numbers such as 1 and 2 go in order."""
    count = len(classes)
    spellings = {label.casefold(): label for label in found.labels}
    by_name = spellings.keys() <= {name.casefold() for name in classes}
    if by_name:
        return Labelling(count, tuple(spellings.get(name.casefold(), name) for name in classes))
    numbers = _numbers(found.labels)
    if numbers is None or (found.all_labels and len(numbers) != count):
        raise InputError(
            f"Its classes are {abridged(found.labels)[:300]}, but those of the data are {abridged(classes)}. "
            "Give data with the same classes."
        )
    if len(numbers) == count and numbers != list(range(count)) and numbers[0] >= 0:
        pairs = [f"{number} is {name}" for number, name in zip(numbers, classes, strict=True)]
        return Labelling(count, tuple(map(str, numbers)), assumed=f"Its label {abridged(pairs)}.")
    return Labelling(count)


def without_data(found: DiscoveryReply, classes: int | None) -> Labelling:
    """`classes` is how many the user says that there are."""
    labels = tuple(found.labels)
    if found.all_labels:
        if classes not in (None, len(labels)):
            raise InputError(f"It has {len(labels)} classes, not {classes}. Leave --classes out.")
        return Labelling(max(len(labels), 2), labels)
    numbers = _numbers(found.labels)
    if numbers is not None:
        labels = tuple(str(number) for number in numbers if number >= 0)  # a negative one is a refusal
    if classes is None:
        count = max(len(labels), 2)
        assumed = f"It has {count} classes, as far as was seen; --classes states that."
        return Labelling(count, labels or ("0",), open_ended=True, assumed=assumed)
    if numbers is not None and (max(numbers, default=0) < classes or len(labels) > classes):
        return Labelling(classes)
    return Labelling(classes, labels[:classes])


def _numbers(labels: list[str]) -> list[int] | None:
    """The labels as sorted whole numbers, if they all are such."""
    try:
        return sorted(map(int, labels))
    except ValueError:
        return None
