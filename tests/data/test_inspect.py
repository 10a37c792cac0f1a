import gzip
import json
import os
import subprocess
import sys

from dualhgcn_np.cli.main import main

EVENTS = "at,visitor,event,product\n3,7,view,7\n1,7,view,茶\n2,8,buy,茶\n4,7,view,7\n5,,view,7\n"
COLUMNS = ["--user", "visitor", "--item", "4", "--type", "EVENT", "--time", "at"]
COUNTS = {"users": 2, "items": 2, "edges": 3, "types": {"buy": 1, "view": 2}, "duplicates": 1, "skipped": 1}


def test_counts_as_json(file, capsys):
    assert main(["inspect", str(file(EVENTS)), *COLUMNS, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == COUNTS | {
        "columns": {"time": "at", "user": "visitor", "type": "event", "item": "product"},
        "first_time": 1,
        "last_time": 4,
    }


def test_one_file_per_type_and_attributes(file, capsys):
    views, buys, ages = (
        file("a;x\nb;y\n", "day=1.csv"),
        file("b;x\n", "buy.csv"),
        file("id,age\nb,30\n", "ages.csv"),
    )
    assert main(["inspect", str(views), f"buy={buys}", "--no-header", "--user-attributes", str(ages)]) == 0
    output = capsys.readouterr().out
    counts = [" ".join(line.split()) for line in output.splitlines()]
    assert counts[0] == "users 2 'a', 'b'" and counts[2:5] == ["edges 3", "buy 1", "edge 2"]
    assert "1 users have attributes, 0 of them without events; 1 have none" in counts


def test_bad_input_gets_one_message(file, tmp_path, capsys):
    for path, message in (
        (tmp_path / "no.csv", "No such file"),
        (tmp_path, "directory"),
        (file("a,b,c,d\n1,2,3,4\n"), "--user"),
    ):
        assert main(["inspect", str(path)]) == 2
        output, error = capsys.readouterr()
        assert not output and message in error and error.count("\n") == 1


def test_gzip_from_a_pipe_under_an_ascii_locale():
    done = subprocess.run(
        [sys.executable, "-m", "dualhgcn_np", "inspect", "-", *COLUMNS],
        input=gzip.compress(EVENTS.encode()),
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        check=True,
    )
    assert "'7', '茶'" in done.stdout.decode()


def test_dates_and_columns_are_shown(file, capsys):
    path = file("sku,note,customer_id,Date\n7,a,1,31.01.2024 14:05\n8,b,1,01.02.2024\n")
    assert main(["inspect", str(path), "--json", "--no-type"]) == 0
    output, notices = capsys.readouterr()
    facts = json.loads(output)
    assert (facts["first_time"], facts["last_time"]) == ("2024-01-31T14:05:00Z", "2024-02-01T00:00:00Z")
    assert "item = 'sku', user = 'customer_id', time = 'Date'; not used: 'note'" in notices
    assert main(["inspect", str(path), "--json", "--no-time"]) == 0
    assert "first_time" not in json.loads(capsys.readouterr().out)


def test_inspect_loads_no_compiler(file):
    program = "import sys, dualhgcn_np.cli.main as m; m.main(sys.argv[1:]); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, "inspect", file(EVENTS)], check=True, capture_output=True)
