"""Everything that derives from the events, against plain Python."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from dualhgcn_np import InputError, MultiplexGraph
from dualhgcn_np.graph.sorting import is_sorted, sort_order
from dualhgcn_np.graph.splits import hide_last, hold_out
from tests.data.contents import rows, triples

DAY = 86_400
START = 1_704_067_200


def graph_of(*events):
    return MultiplexGraph.from_edges(*zip(*events, strict=True))


def entries(graph, matrix):
    return {(graph.user_ids[u], graph.item_ids[i]) for u, i in zip(*matrix.nonzero(), strict=True)}


@pytest.fixture(scope="module")
def log():
    """Many repeats, and many events at one time."""
    users, items, types, days, amounts = np.random.default_rng(0).integers(
        0, [[30], [20], [3], [9], [3]], (5, 3000)
    )
    return MultiplexGraph.from_edges(
        users, items, np.array(["a", "b", "c"])[types], START + DAY * days, amounts
    )


@pytest.mark.parametrize("scale", [1, 0.37, 2**29, 2**50])
def test_rows_sort_as_lexsort_sorts_them(scale):
    columns = list(np.random.default_rng(0).integers(-2, 3, (5, 4000)) * scale)
    order, expected = sort_order(columns), np.lexsort(columns[::-1])
    assert all(np.array_equal(column[order], column[expected]) for column in columns)
    assert is_sorted([column[order] for column in columns]) and not is_sorted(columns)


def test_repeats_are_kept_in_order():
    graph = graph_of((2, 1, "a", 5, 1), (1, 2, "a", 4, -2), (1, 1, "b", 9, 3), (1, 2, "a", 4, -3))
    assert [column.tolist() for column in graph.events] == [
        [0, 0, 0, 1], [1, 1, 0, 0], [0, 0, 1, 0], [4, 4, 9, 5], [-3, -2, 3, 1]
    ]  # fmt: skip
    assert (graph.user_starts.tolist(), graph.n_edges, graph.summary()["duplicates"]) == ([0, 3, 4], 3, 1)


def test_matrices_and_pairs(log):
    assert triples(log) == {row[:3] for row in rows(log)}
    assert entries(log, log.pairs) == {row[:2] for row in rows(log)}
    assert np.array_equal(log.pairs.indices[log.pair_of_event], log.events.items)
    assert np.array_equal(log.pairs.nonzero()[0][log.pair_of_event], log.events.users)
    assert entries(log, log.pairs_of(log.type_mask(["A", "c"]))) == {r[:2] for r in rows(log) if r[2] != "b"}
    with pytest.raises(InputError, match="unknown edge type 'd'"):
        log.type_mask(["a", "d"])


def test_a_cut_inherits_the_pairs_that_it_would_compute(log):
    assert log.pairs.nnz
    cut = log.with_events(log.events.times < START + DAY)
    assert rows(cut) == [row for row in rows(log) if row[3] == START]
    assert np.array_equal(cut.pair_of_event, replace(cut).pair_of_event)
    assert (cut.pairs != replace(cut).pairs).nnz == 0


def test_subgraphs(log):
    part = log.restricted(log.user_ids % 2 == 1, log.item_ids > 4)
    assert rows(part) == [row for row in rows(log) if row[0] % 2 and row[1] > 4]
    assert (part.n_users, part.n_items) == (15, 15)
    assert rows(log.with_types(log.type_mask("c"))) == [row for row in rows(log) if row[2] == "c"]


def test_a_held_out_pair_keeps_its_other_types(log):
    mask = log.type_mask("b")
    marks = np.arange(log.pairs_of(mask).nnz) % 3 == 0
    train, hidden = hold_out(log, mask, marks)
    gone = entries(log, hidden)
    assert gone == set(sorted(entries(log, log.pairs_of(mask)))[::3])
    assert rows(train) == [row for row in rows(log) if row[2] != "b" or row[:2] not in gone]


def test_the_last_moment_is_hidden_whole_but_never_the_only_one():
    graph = graph_of((1, 1, "a", 1), (1, 2, "a", 2), (1, 3, "a", 3), (1, 4, "a", 3), (2, 1, "a", 7))
    assert hide_last(graph).tolist() == [True, True, False, False, True]
    assert hide_last(graph, 5).tolist() == [True, False, False, False, True]


def test_merging_keeps_old_positions():
    both = graph_of((5, "x", "view"), (9, "y", "view")).merged_with(
        graph_of(("1", "a", "buy"), ("5.0", "x", "VIEW"))
    )
    assert (both.user_ids.tolist(), both.item_ids.tolist()) == ([5, 9, 1], ["x", "y", "a"])
    assert both.types == ("view", "buy")
    assert rows(both) == [(1, "a", "buy"), (5, "x", "view"), (9, "y", "view")]


def test_an_event_that_both_have_counts_once(log):
    old, new = (log.with_events(np.random.default_rng(seed).random(log.n_events) < 0.6) for seed in (1, 2))
    mine, theirs, merged = (Counter(row[:4] for row in rows(g)) for g in (old, new, old.merged_with(new)))
    assert merged == mine | theirs
    assert rows(old.merged_with(log)) == rows(log)


def test_events_without_times_happen_at_the_latest_moment(log):
    stray = log.merged_with(graph_of((0, 0, "a", 4_070_908_800)))  # in 2099
    visit = graph_of(rows(log)[0][:3], (99, 0, "b"))
    merged = stray.merged_with(visit)
    added = Counter(rows(merged)) - Counter(rows(stray))
    assert sorted(added.elements()) == [(*row, START + 8 * DAY, 1) for row in rows(visit)]
    assert rows(merged.merged_with(visit)) == rows(merged)


def test_the_whole_history_without_times_adds_only_what_is_new(log):
    history = [row[:3] for row in rows(log)]
    assert rows(log.merged_with(graph_of(*history))) == rows(log)
    assert rows(log.merged_with(graph_of(*history, (29, 77, "a")))) == [
        *rows(log),
        (29, 77, "a", log.latest, 1),
    ]


def test_a_graph_without_times_says_that_it_ignores_them(caplog):
    merged = graph_of((1, 1, "a")).merged_with(graph_of((1, 1, "a", START, 2), (1, 2, "a", START, 2)))
    assert rows(merged) == [(1, 1, "a"), (1, 2, "a")]
    assert "without times" in caplog.text and "without amounts" in caplog.text


def test_dates_and_plain_numbers_do_not_mix(log):
    with pytest.raises(InputError, match="plain numbers, but the model's are dates"):
        log.merged_with(graph_of((1, 1, "a", 5)))


def test_a_visit_gives_its_users_rows_of_the_merged_graph(log, caplog):
    known = [(7, 3, "a"), (99, 4, "C"), (2, 3, "b")]
    users = log.users_with_events(graph_of(*known, (7, 500, "a"), (7, 3, "wish")))
    assert rows(users) == [row for row in rows(log.merged_with(graph_of(*known))) if row[0] in (2, 7, 99)]
    assert is_sorted(users.events.sort_columns())
    assert "unknown items: 500" in caplog.text and "unknown types: 'wish'" in caplog.text
