"""What a column's name and its first values say about its role."""

import re
from itertools import pairwise

from dualhgcn_np.data.reading.table import Table, name_key
from dualhgcn_np.graph.times import is_date, is_time_of_day, looks_like_time

WORDS = {  # the earlier word wins where a table has several
    "user": "user customer visitor client member buyer shopper household reviewer uid",
    "item": "item product sku movie article asin stock song track iid",
    "type": "type eventtype edgetype actiontype behaviortype behaviourtype interactiontype event action "
    "behavior behaviour interaction rating",
    "time": "time timestamp eventtime eventtimestamp datetime date eventdate ts unixtime createdat day",
    "amount": "amount quantity qty count playcount plays weight",
}
_RANKS = {word: (role, rank) for role, words in WORDS.items() for rank, word in enumerate(words.split())}
_ID_ENDINGS = ("id", "", "key", "code", "number", "no", "name")  # from the best id to the worst
_ROW_NUMBER = re.compile(
    r"|#|x|v1|n|no|nr|(?:id|idx|index|row|line)(?:id|no|num|number)?|unnamed:?0|\.*1?|.*level0"
)
_OF_A_NODE = re.compile("birth|signup|regist|join|release|launch|publish|expir")
SAMPLE = 200  # values that are enough to tell what a column holds


def word(name: str) -> str:
    """A name without case, spaces, _ and -."""
    return re.sub(r"[\s_.-]", "", name_key(name))


def named_role(name: str) -> tuple[str, tuple[int, ...]] | None:
    """The role that a name is known for, and its rank among the names for that role."""
    key = word(name)
    for n, ending in enumerate(_ID_ENDINGS):
        role, rank = _RANKS.get(key.removesuffix(ending), (None, 0)) if key.endswith(ending) else (None, 0)
        if role in ("user", "item"):
            return role, (key != role, n, rank)
        if role == "type" or (role and ending in ("", "id")):
            return role, (ending == "id", rank, n)
    return None


def role_of(name: str) -> str | None:
    return (named_role(name) or (None,))[0]


def column_name(table: Table, column: int) -> str:
    return table.header[column] if table.header else ""


def names_ids(table: Table, column: int) -> bool:
    """Such as order_id or sessionId, and not valid."""
    name = column_name(table, column).strip()
    return bool(
        re.search(r"(^|[^a-zA-Z])(?i:u?u?id)$|[a-z]I[dD]$|(?i:(order|session|event|action|row)id)$", name)
    )


def is_row_number(table: Table, column: int) -> bool:
    """Distinct whole numbers under a name such as id or index, or under none as pandas and R write them."""
    if not table.header or not _ROW_NUMBER.fullmatch(word(table.header[column])):
        return False
    values = table.values(column)
    return all(map(str.isdecimal, values)) and len(set(values)) == len(values) > 0


def counts_rows(table: Table, column: int) -> bool:
    """Whether its values go up by one, or for long go up at all."""
    values = table.values(column, stop=SAMPLE)
    if len(values) <= 5 or not all(map(str.isdecimal, values)):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(value[:30] for value in values)}
    return steps == {1} or (min(steps) > 0 and len(values) > 20)


def holds_times(table: Table, column: int, numbers: bool = True) -> bool:
    """Dates, or with `numbers` also Unix times. One in ten may be something else, such as a header."""
    values = table.values(column, stop=SAMPLE)
    looks = looks_like_time if numbers else is_date
    return any(map(looks, values[:3])) and sum(map(looks, values)) >= max(0.9 * len(values) - 1, 1)


def holds_times_of_day(table: Table, column: int) -> bool:
    values = table.values(column, stop=SAMPLE)
    return bool(values) and is_time_of_day(values[len(values) // 2])


def may_be_event_time(table: Table, column: int) -> bool:
    name = word(column_name(table, column))
    return not names_ids(table, column) and not _OF_A_NODE.search(name) and holds_times(table, column)


def may_be_type(table: Table, column: int) -> bool:
    """Not dates or lists, and not a number or a key for each row."""
    values = table.values(column, stop=SAMPLE)
    if holds_times(table, column) or counts_rows(table, column) or (values and values[0][0] in "[{"):
        return False
    if len(set(values)) < len(values) or (len(values) < 3 and column):
        return True
    return not (names_ids(table, column) or is_row_number(table, column))
