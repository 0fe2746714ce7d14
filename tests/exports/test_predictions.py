import csv
import io

import pytest

from backprop_playground import Run, load_table
from backprop_playground.data.tabular.options import ImportOptions
from backprop_playground.exports.predictions import export_predictions_csv, predict_file
from backprop_playground.text import UserError

PARTS_CSV = "mass,finish,grade\n" + "".join(
    f"{row % 7}.5,{('matt', 'gloss')[row % 2]},{('pass', 'fail')[row % 3 == 0]}\n"
    for row in range(30)
)


def read_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def create_run(directory, text, **options):
    (directory / "table.csv").write_text(text)
    table = load_table(directory / "table.csv", data_dir=directory, **options)
    return Run({"data": {"name": table.name, "test_fraction": 0.2}}, directory)


def test_own_rows_reproduce_test_accuracy(tmp_path):
    run = create_run(tmp_path, PARTS_CSV, target="grade")
    status = run.train(5)
    rows = [row for row in read_rows(export_predictions_csv(run)) if row["split"] == "test"]
    correct_count = sum(row["grade"] == row["grade (predicted)"] for row in rows)
    assert (len(rows), correct_count / 6) == (6, status["test_accuracy"])


@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        ("note,Finish,mass\na,GLOSS,2\nb,,3\nc,matt,\n", [[2, "gloss"], [3, None], [None, "matt"]]),
        ("mass,finish\n2,gloss\n", [[2, "gloss"]]),
        ("2,gloss\n3,matt\n4,matt\n", [[2, "gloss"], [3, "matt"], [4, "matt"]]),
    ],
)
def test_new_rows_are_matched_to_input_columns(tmp_path, text, inputs):
    run = create_run(tmp_path, PARTS_CSV, target="grade")
    rows = read_rows(predict_file(run, text.encode(), ImportOptions(transpose=False)))
    assert [float(row["P(pass)"]) for row in rows] == pytest.approx(run.predict(inputs)[:, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mass,colour\n1,red\n2,red\n", "no column “finish”"),
        ("mass,finish\n1,matt\n2,silk\n", "Line 3: “silk”"),
        ("mass,finish\n1,matt\nheavy,matt\n2,matt\n", "heavy"),
    ],
)
def test_unusable_file_is_rejected(tmp_path, text, message):
    run = create_run(tmp_path, PARTS_CSV, target="grade")
    with pytest.raises(UserError, match=message):
        predict_file(run, text.encode(), ImportOptions(transpose=False))


@pytest.mark.parametrize("missing_value", ["NA", ""])
def test_series_file_forecasts_its_missing_last_row(tmp_path, missing_value):
    lines = [f"{2020 + row // 12}-{row % 12 + 1:02},{row * row % 17}.5\n" for row in range(36)]
    run = create_run(tmp_path, "Month,Sales\n" + "".join(lines), lags=2)
    text = f"Month,Sales\n2023-01,4\n2023-02,7\n2023-03,{missing_value}\n"
    rows = read_rows(predict_file(run, text.encode(), ImportOptions(transpose=False)))
    assert [row["Sales (predicted)"] for row in rows[:2]] == ["", ""]
    assert float(rows[2]["Sales (predicted)"]) == pytest.approx(run.predict([[4, 7]])[0, 0])
