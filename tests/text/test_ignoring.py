import pytest
from hypothesis import given
from hypothesis import strategies as st

from ronde.text.diff import diff
from ronde.text.ignoring import hidden_by, suggest
from ronde.text.patterns import apply_ignores


@pytest.mark.parametrize(
    ("old", "new", "later", "news"),
    [
        ("$41 · Visits: 1,204", "$41 · Visits: 1,305", "$41 · Visits: 7", "$42 · Visits: 7"),
        ("web Running 0 59s", "web Running 0 1m2s", "web Running 0 3h", "web Running 1 3h"),
        ("12 users, 3 down", "13 users, 3 down", "140 users, 3 down", "13 users, 4 down"),
        ("Tip: be kind\n$4", "Tip: eat greens\n$4", "Tip: sleep\n$4", "Tip: sleep\n$5"),
        ("up", "up\nGC ran 3 times", "GC ran 41 times\nup", "up\nOOM"),
        ("$4 at 10:00:01", "$4 at 10:00:05", "$4 at 23:59:59", "$5 at 10:00:05"),
    ],
)
def test_the_rule_hides_its_like_and_nothing_else(old, new, later, news):
    rule = suggest(diff(old, new).text)
    masked = [apply_ignores(text, [rule]) for text in (old, new, later, news)]
    assert masked[0] == masked[1] == masked[2] != masked[3]


def test_it_shows_what_it_would_hide():
    text = diff("$41 · Visits: 7", "$41 · Visits: 8").text
    assert hidden_by(suggest(text), text) == ["7", "8"]


def test_no_rule_without_a_change_or_for_a_rewrite():
    assert suggest("") == suggest(diff("", "line\n" * 50).text) == ""


words = st.sampled_from(["a", "up", "41", "7", "3m", "(", "$", "1.5", "\n", "x9", "\\"])
texts = st.lists(words, min_size=1, max_size=7).map(" ".join)


@given(texts, texts)
def test_a_suggested_rule_hides_the_change_it_came_from(old, new):
    if rule := suggest(diff(old, new).text):
        assert apply_ignores(old, [rule]).split() == apply_ignores(new, [rule]).split()
