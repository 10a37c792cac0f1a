import subprocess
import sys

from dualhgcn_np.cli import compile as command
from dualhgcn_np.cli.main import main
from dualhgcn_np.kernels import cache


def test_it_leaves_no_kernel_out():
    script = """
import gc, importlib, pkgutil
from dualhgcn_np import kernels
from dualhgcn_np.cli.main import main
from dualhgcn_np.kernels.compiling import _Kernel
assert not main(["compile"])
for module in pkgutil.iter_modules(kernels.__path__):
    importlib.import_module(f"{kernels.__name__}.{module.name}")
found = [each for each in gc.get_objects() if isinstance(each, _Kernel)]
missed = [each.py_func.__qualname__ for each in found if not each.signatures]
assert found and not missed, missed
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_it_fails_if_a_kernel_could_not_be_kept(monkeypatch, capsys):
    monkeypatch.setattr(command, "_tiny_models", lambda dtype: [])
    monkeypatch.setattr(cache, "unsaved", ["a kernel"])
    assert main(["compile"]) == 2
    assert "NUMBA_CACHE_DIR" in capsys.readouterr().err
