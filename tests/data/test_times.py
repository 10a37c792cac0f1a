from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from dualhgcn_np import InputError, MultiplexGraph, read_edges
from dualhgcn_np.graph import times

MOMENTS = [
    datetime(2024, 1, 3, 0, 5, 7, tzinfo=UTC) + timedelta(days=2 * n, minutes=47 * n) for n in range(40)
]
SECONDS = np.array([moment.timestamp() for moment in MOMENTS])


@pytest.fixture
def read(file):
    """The times of the cells, in their order."""

    def times_of(cells, **options):
        text = "user,item,time\n" + "".join(f'{n},x,"{cell}"\n' for n, cell in enumerate(cells))
        return read_edges(file(text), **options).events.times.tolist()

    return times_of


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%y", "%y-%m-%d", "%m-%d-%Y"),
        *("%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%B %d, %Y", "%A, %b %d %Y", "%d. %m. %Y", "%Y-%b-%d"),
        *("%m/%d/%Y %H:%M", "%Y%m%d%H%M", "%b %d, %Y at %I:%M %p", "%Y-%m-%d %H:%M:%S UTC", "%Y%m%d%H%M%S"),
        *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S%z", "%m/%d/%Y %I:%M:%S\u202f%p", "%Y%m%dT%H%M%SZ"),
        *(
            "%a, %d %b %Y %H:%M:%S GMT",
            "%a %b %d %H:%M:%S +0000 %Y",
            "%d/%b/%Y:%H:%M:%S +0000",
            "%d%b%Y:%H:%M:%S",
        ),
    ],
)
def test_dates_as_people_write_them(read, form):
    step = 1 if "%S" in form else 60 if "%M" in form else 86_400
    cells, expected = [moment.strftime(form) for moment in MOMENTS], (SECONDS // step * step).tolist()
    assert read(cells) == expected
    assert read(cells, time_format=form) == expected
    assert MultiplexGraph.from_edges(range(40), [0] * 40, times=cells).events.times.tolist() == expected


def test_zones_and_widths_may_vary_over_many_batches(read, monkeypatch):
    monkeypatch.setattr(times.TimeColumn, "BATCH_BYTES", 100)
    cells = ["1970-01-02T01:00+01:00", " 1970/1/2 ", "1/1/1970 7:00 PM EST", "1970-01-01 18:30:00.000 -0530"]
    assert read([*cells * 200, "1/13/1970"]) == [86_400] * 800 + [12 * 86_400]


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_unix_time_in_any_unit(read, unit):
    assert read([int(time) * unit for time in SECONDS]) == SECONDS.tolist()
    assert read([float(time * unit) for time in SECONDS]) == SECONDS.tolist()
    assert read([int(time) * (unit if n % 5 else 1) for n, time in enumerate(SECONDS)]) == SECONDS.tolist()


def test_other_numbers_give_an_order(file, read):
    assert read([3, -1.5, 7e8, "2,5"]) == [3, -1.5, 7e8, 2.5]
    assert not read_edges(file("user,item,time\na,x,3\n")).dated
    assert not read_edges(file("user,item,time\na,x,1704067200\n"), time_format="number").dated
    assert read([5000], time_format="ms") == [5]


def test_a_spreadsheets_days(file, read):
    assert read([25_570.5], time_format="excel") == [1.5 * 86_400]
    assert read([45_292]) == [45_292]
    assert read_edges(file("user,item,date\na,x,45292\n")).events.times.tolist() == [1_704_067_200]


def test_day_or_month_is_asked_once(file, read):
    with pytest.raises(InputError, match=r"2024-02-01 or 2024-01-02.*--time-format"):
        read(["01/02/2024", "03/03/2024"])
    february = [datetime(2024, 2, 1, tzinfo=UTC).timestamp()]
    assert read(["01/02/2024"], time_format="day-first") == february
    early, late = (
        file("user,item,time\na,x,01/02/2024\n", "1.csv"),
        file("user,item,time\nb,x,13/02/2024\n", "2.csv"),
    )
    assert read_edges([early, late]).events.times[0] == february[0]
    for known in read_edges(late), read_edges(late, time_format="%d/%m/%Y"):
        assert read(["01/02/2024"], known=known) == read(["2024-02-01"], known=known) == february


def test_a_date_and_a_time_of_day_in_two_columns(file):
    graph = read_edges(file("user,item,date,time\na,x,1970-01-02,01:00:05\n"))
    assert graph.events.times.tolist() == [86_400 + 3_605]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["2024-02-28", "2024-02-30"], {}, "line 3: the time '2024-02-30'"),
        (["20240228", "20240229", "20240230"], {}, "line 4"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], {}, "line 4.*--time-format"),
        (["2024-02-28 25:00"], {}, "line 2"),
        (["2024-02-28", ""], {}, "line 3: the time is blank.*--no-time"),
        (["2024-02-28", "5"], {}, "line 3.*plain number among dates"),
        (["1.70407E+12"], {}, "line 2"),
        (["2024-02-28"], {"time_format": "%d/%m/%Y"}, "does not fit"),
        (["2024-02-28"], {"time_format": "%Y %Q"}, "cannot use the time format"),
        (["2024-02-28"], {"time_format": "iso"}, "day-first"),
    ],
)
def test_what_is_no_time_is_refused(read, cells, options, message):
    with pytest.raises(InputError, match=message):
        read(cells, **options)


def test_a_skipped_row_needs_no_time_and_a_blank_column_is_none(file):
    assert read_edges(file("user,item,time\na,x,5\n,x,never\n")).events.times.tolist() == [5]
    assert read_edges(file("user,item,time\na,x,\n")).events.times is None


def test_all_files_have_times_or_none(file):
    files = [file("user,item,time\na,x,5\n", "1.csv"), file("user,item\nb,x\n", "2.csv")]
    with pytest.raises(InputError, match="--no-time"):
        read_edges(files)
    assert read_edges(files, time=False).n_events == 2
