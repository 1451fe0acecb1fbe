import pytest

import bench
from bench.results.predictions_file import read_predictions


def write(tmp_path, header, *rows):
    lines = [f"{subject},{row}" for subject in (1, 2) for row in rows]
    (tmp_path / "answers.csv").write_text("\n".join([f"subject,{header}", *lines]))
    return tmp_path / "answers.csv"


def test_a_spellers_two_cases_are_two_classes(tmp_path):
    file = read_predictions(write(tmp_path, "label,predicted", "a,A", "A,a"))
    assert not (file.models["answers"].label == file.models["answers"].predicted).any()
    file = read_predictions(write(tmp_path, "label,p_go,p_GO", "go,0.2,0.8", "GO,0.3,0.7"))
    assert (file.classes, file.models["answers"].predicted.tolist()) == (("go", "GO"), [1, 1, 1, 1])


def test_two_programs_spellings_are_one_class_and_the_score_says_so(tmp_path):
    result = bench.score(write(tmp_path, "label,predicted", "L,l", "Right,right"), out=tmp_path / "out")
    assert (result.classes, result.models["answers"].score) == (["L", "Right"], 1)
    assert "classes-merged" in result.finding_codes


def test_one_person_under_two_spellings_is_refused(tmp_path):
    (tmp_path / "answers.csv").write_text("subject,label,predicted\nS1,a,a\nS01,b,b\n")
    with pytest.raises(bench.InputError, match="the subjects 'S1' and 'S01'"):
        read_predictions(tmp_path / "answers.csv")
