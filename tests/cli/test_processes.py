"""What only a process of its own can show: caches, forks, signals and installs."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, load

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(*words, **options):
    done = subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, timeout=240, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_second_process_compiles_nothing_and_serving_skips_scikit_learn(events, tmp_path):
    script = f"""
import sys
from dualhgcn_np.cli.main import main
assert not main(["fit", {str(events)!r}, "--epochs", "2", "-o", "m"])
assert not main(["recommend", "m", "-o", "t"])
assert not main(["fit", {str(events)!r}, "--epochs", "2", "--preset", "paper", "-o", "m"])
assert not main(["demo"])
assert "sklearn" not in sys.modules
"""
    python("-c", script, cwd=tmp_path)
    assert "Compiling" not in python("-c", script, cwd=tmp_path).stderr


def test_help_and_the_checker_load_no_numba():
    python("-c", "import sys, dualhgcn_np.cli.main, dualhgcn_np.gradcheck; assert 'numba' not in sys.modules")


@posix
def test_closed_streams_are_not_fatal(model, tmp_path):
    words = "-m", "dualhgcn_np", "recommend", model, "--users", "user-001", "-o", tmp_path / "top.csv"
    python(*words, preexec_fn=lambda: os.closerange(0, 3))
    assert (tmp_path / "top.csv").read_text().count("user-001,") == 10


@posix
def test_changes_to_one_file_at_once_lose_nothing(model, tmp_path):
    shutil.copy(model, tmp_path / "m")
    for name in "ab":
        (tmp_path / name).write_text(f"user,item,type\n{name},book-001,buy\n")
    commands = "update m a -o m", "update m b -o m", "forget m --users user-001 -o m"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda words: python("-m", "dualhgcn_np", *words.split(), cwd=tmp_path), commands))
    assert set(load(tmp_path / "m").user_ids_) ^ set(load(model).user_ids_) == {"a", "b", "user-001"}


@posix
def test_a_fork_after_a_fit_serves_and_trains(model):
    python(
        "-c",
        f"""
import os
from dualhgcn_np import DualHGCN, load
model = load({str(model)!r})
fit = lambda: DualHGCN(epochs=3, random_state=0).fit(model.graph_).item_embeddings_.tobytes()
before = fit(), list(model.recommend()["item"])
if not os.fork():
    os._exit(before != (fit(), list(model.recommend()["item"])))
assert os.wait()[1] == 0
""",
    )


def test_calls_from_several_threads(model):
    def job(n):
        if n % 4:
            return served.recommend(k=5)["score"]
        return DualHGCN(epochs=3, random_state=0).fit(served.graph_).item_embeddings_

    served = load(model)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(job, range(24)))
    for n, result in enumerate(results):
        np.testing.assert_array_equal(result, job(n))


@posix
def test_ctrl_c_stops_a_fit_and_leaves_the_old_model(events, tmp_path):
    (tmp_path / "model").write_text("old")
    words = "fit", events, "--preset", "paper", "--epochs", "100000000", "-o", tmp_path / "model"
    with subprocess.Popen(
        [sys.executable, "-m", "dualhgcn_np", *words],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any(line.startswith("Read") for line in process.stderr)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(2)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_wheel_serves_outside_the_checkout_with_no_writable_cache(model, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, source)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"dualhgcn_np"}
    packaged = {path.relative_to(site) for path in site.rglob("*.py")}
    assert packaged >= {path.relative_to(ROOT) for path in (ROOT / "dualhgcn_np").rglob("*.py")}

    # Files stand where the folders would go, because root ignores permissions.
    (site / "dualhgcn_np" / "kernels" / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"PYTHONPATH": str(site), "HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]}
    script = "import sys, dualhgcn_np.cli.main as m; print(m.__file__); sys.exit(m.main(sys.argv[1:]))"
    done = python("-c", script, "recommend", model, "--users", "user-001", cwd=tmp_path, env=environment)
    assert done.stdout.startswith(str(site))
    assert done.stdout.count("user-001,") == 10
    assert done.stderr.count("Compiling") == 1
