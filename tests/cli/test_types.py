import re
import shlex
import shutil
from pathlib import Path

import pytest

from dualhgcn_np import load


def test_types_prints_what_python_returns(run, model, tmp_path):
    loaded, pairs = load(model), tmp_path / "pairs.csv"
    users, items = loaded.user_ids_[[5, 0]], loaded.item_ids_[[1, 7]]
    pairs.write_text(f"item,user\n{items[0]},{users[0]}\n{items[1]},{users[1]}\n")
    rows, expected = run("types", model, pairs).rows, loaded.predict_types(users, items).records()
    assert len(rows) == 2 * len(loaded.graph_.types)
    for row, record in zip(rows, expected, strict=True):
        assert float(row.pop("probability")) == pytest.approx(record.pop("probability"), rel=1e-5)
        assert row == {name: str(value) for name, value in record.items()}


def test_an_unknown_id_is_named_and_nothing_is_written(run, model, tmp_path):
    pairs, output = tmp_path / "pairs.csv", tmp_path / "types.csv"
    pairs.write_text(f"user,item\nnobody,{load(model).item_ids_[0]}\n")
    result = run("types", model, pairs, "-o", output)
    assert (result.code, "nobody" in result.err, output.exists()) == (2, True, False)


def test_the_guide_runs(run, events, tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs" / "types.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for name in "edges.csv", "pairs.csv":
        shutil.copy(events, name)
    for command in re.findall(r"(?m)^dualhgcn (.*)", guide):
        result = run(*shlex.split(command))
        assert result.code == 0, result.err
    assert "both ends' shares" in result.out
    session = {}
    exec(re.search(r"(?s)```python\n(.*?)```", guide)[1], session)
    assert len(session["table"]["type"]) == 2 * len(session["model"].graph_.types)
