"""Runs the commands and snippets of the guides to deployment and evaluation."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from dualhgcn_np import load
from dualhgcn_np.data.export import write_table
from dualhgcn_np.data.synthetic import generate_shop

DEPLOYMENT, EVALUATION = (
    (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text(encoding="utf-8")
    for name in ("deployment", "evaluation")
)


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page)


@pytest.fixture
def export(files):
    shop = generate_shop(200, 120, 3000)
    users, items, types, times, _ = shop.events
    columns = {"timestamp": times.astype(int), "visitorid": shop.user_ids[users]}
    write_table(
        columns | {"event": np.array(shop.types)[types], "itemid": shop.item_ids[items]}, "events.csv"
    )
    write_table({"itemid": shop.item_ids, "brand": [name[:4] for name in shop.item_ids]}, "items.csv")


def follow(run, page, snippets):
    pytest.importorskip("matplotlib")
    for name, text in re.findall(r"(?s)`([\w.]+)`:\n\n```csv\n(.*?)```", page):
        Path(name).write_text(text)
    commands = [line for block in blocks(page, "sh") for line in block.splitlines()]
    assert len(commands) > 4
    for command in commands:
        result = run(*shlex.split(command, comments=True)[1:])
        assert (result.code, "ignored" in result.err) == (0, False), (command, result.err)
    session = {}
    for snippet in snippets:
        exec(snippet, session)
    return session


def test_the_deployment_guide_runs_from_top_to_bottom(run, export):
    session = follow(run, DEPLOYMENT, blocks(DEPLOYMENT, "python")[:-1])  # the last is the server
    assert len(session["top"]["item"]) == 10 and len(json.loads(session["page"])) == 5
    model = load("model.npz")
    assert "lamp-new" in model.item_ids_ and "user-007" not in model.user_ids_


def test_the_evaluation_guide_runs_from_top_to_bottom(run, export):
    session = follow(run, EVALUATION, blocks(EVALUATION, "python")[:-1])  # the last is the cluster's
    assert session["best"]["embedding__dim"] in (32, 64)


@pytest.fixture
def server(model, files):
    """The guide's app on a free port of the loopback address: a function that asks it, and its log."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        pytest.skip("needs fastapi and uvicorn")
    shutil.copy(model, "model.npz")
    Path("app.py").write_text(blocks(DEPLOYMENT, "python")[-1])
    words = "-m uvicorn app:app --host 127.0.0.1 --port 0 --no-access-log"

    def get(path):
        connection = HTTPConnection("127.0.0.1", int(started[1]), timeout=60)
        connection.request("GET", path)
        with connection.getresponse() as response:
            answer = response.status, json.load(response)
        connection.close()
        return answer

    with subprocess.Popen([sys.executable, *words.split()], stderr=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(180, process.kill)  # ends the log, so that no read waits for ever
        watchdog.start()
        try:
            started = next(filter(None, (re.search(r"127\.0\.0\.1:(\d+)", line) for line in process.stderr)))
            yield get, process.stderr
        finally:
            watchdog.cancel()
            process.kill()


def test_the_app_swaps_models_and_drops_no_request(server, run):
    get, log = server
    old = load("model.npz").recommend(["user-001"], 3).records()
    assert get("/users/user-001/items?k=3") == (200, old)
    assert len(get("/users/nobody/items")[1]) == 10 and get("/users/user-001/items?k=0")[0] == 422

    shutil.move("model.npz", "good.npz")
    Path("model.npz").write_text("half a copy")
    assert any("goes on serving" in line for line in log)
    assert get("/users/user-001/items?k=3") == (200, old)

    def ask_until_it_changes():
        deadline = time.monotonic() + 120
        while (answer := get("/users/user-001/items?k=3")) == (200, old) and time.monotonic() < deadline:
            pass
        return answer

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(ask_until_it_changes) for _ in range(3)]
        assert run("forget", "good.npz", "--items", old[0]["item"], "-o", "model.npz").code == 0
    new = load("model.npz").recommend(["user-001"], 3).records()
    assert new != old and [client.result() for client in clients] == [(200, new)] * 3
