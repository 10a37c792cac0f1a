"""Runs the commands of the deployment guide."""

import re
import shlex
from pathlib import Path

import numpy as np

from dualhgcn_np import load
from dualhgcn_np.data.export import write_table
from dualhgcn_np.data.synthetic import generate_shop
from tests.graphs import edge_table

GUIDE = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text(encoding="utf-8")


def test_the_guide_runs_from_top_to_bottom(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    users, items, types = edge_table(generate_shop(200, 120, 3000)).values()
    write_table(
        {"timestamp": np.arange(3000), "visitorid": users, "event": types, "itemid": items}, "events.csv"
    )
    for name, text in re.findall(r"(?s)`([\w.]+)`:\n\n```csv\n(.*?)```", GUIDE):
        Path(name).write_text(text)
    commands = [line for block in re.findall(r"(?s)```sh\n(.*?)```", GUIDE) for line in block.splitlines()]
    assert len(commands) > 6
    for command in commands:
        result = run(*shlex.split(command, comments=True)[1:])
        assert (result.code, "ignored" in result.err) == (0, False), (command, result.err)
    session = {}
    for block in re.findall(r"(?s)```python\n(.*?)```", GUIDE):
        exec(block, session)
    assert len(session["top"]["item"]) == 10
    assert "lamp-new" in load("model.npz").item_ids_
