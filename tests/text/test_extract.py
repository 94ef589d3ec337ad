import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ronde.model.errors import CannotSee
from ronde.text.extract import check_selector, html_text, json_text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h1>A</h1><p>b <em>c</em>,\n d<br>e", "A\nb c, d\ne"),
        ("<table><tr><td>a<td>1<tr><td>b<td>2</table>", "a 1\nb 2"),
        ("<pre>a\nb</pre>", "a\nb"),
        ("<p>$<b>41</b><i>7fa3</i> <b>K</b>ettle", "$41 7fa3 Kettle"),
        ("<input type=hidden value=x><input type=submit value='Sold out'>", "Sold out"),
        ("a<p hidden>b<p style='DISPLAY: none'>c</p><script>d</script><!-- e -->", "a"),
        ("<div hidden><p hidden>a</p><script>b</script></div>c", "c"),
        ("<div hidden id='S:1'>streamed</div>", "streamed"),
        ("<svg><title>icon</title><text>passing</text></svg>", "passing"),
    ],
)
def test_visible_text(html, text):
    assert html_text(html) == text


@pytest.mark.parametrize(
    ("selector", "text"),
    [("#a", "one\ntwo"), ("div", "one\ntwo"), ("meta", "4f2a"), ("title", "T"), ("script", "x=1")],
)
def test_a_selected_part(selector, text):
    html = (
        "<title>T</title><meta content=4f2a><div id=a>one<script>x=1</script><div>two</div></div>"
    )
    assert html_text(html, selector) == text


@given(st.lists(st.sampled_from(["<p>", "</p>", "<pre>", "<td>", "<b hidden>", "</b>", "x", "<"])))
def test_any_markup_gives_trimmed_lines(parts):
    text = html_text("".join(parts))
    assert all(line and line == line.strip() for line in text.splitlines())
    assert set(text) <= set("x< \n")


@pytest.mark.parametrize(
    "opening",
    ["<div>" * 150_000, "".join(f"<b id={n}><p>" for n in range(2000))],
    ids=["deep", "unclosed styles"],
)
def test_pathological_nesting_is_read_in_linear_time(opening):
    began = time.process_time()
    assert html_text(opening + "41") == "41"
    assert time.process_time() - began < 2


def test_json_is_sorted_and_a_new_last_item_is_one_line():
    assert json_text('{"b": [1], "a": "é"}') == '{\n  "a": "é"\n  "b": [\n    1\n  ]\n}'


def test_jsonpath():
    assert json_text('{"build": {"sha": "4f2a"}}', "$.build.sha") == "4f2a"
    assert json_text('"[1]"', "$") == "[1]"
    with pytest.raises(CannotSee, match="finds nothing"):
        json_text("{}", "$.build")


@pytest.mark.parametrize("selector", ["p[", "$.["])
def test_a_bad_selector_is_refused(selector):
    with pytest.raises(ValueError, match="Write it like"):
        check_selector(selector)
