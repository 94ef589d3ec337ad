import pytest

from ronde.model.errors import UsageError
from ronde.model.settings import Settings
from ronde.spec.line import parse_line
from ronde.spec.loopfile import load_loops
from ronde.spec.settings import load_settings

CLEAN = """\
[[loop]]
name = "shop"
kind = "site"
target = "https://shop.example"
every = "5m"
status = "200"
insecure = true
on-change = "./hook"
header = ["Authorization: Bearer ${TOKEN}"]
"""
LINE = (
    "5m https://shop.example --name shop --status 200 --insecure --on-change ./hook "
    "--header 'Authorization: Bearer ${TOKEN}'"
)


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "loops.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_loops(path, "/", Settings())

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n\t"),
        CLEAN.replace("loop", "Loop").replace("kind", "KIND").replace("site", "Site"),
        CLEAN.replace("[[loop]]", "[loop]"),
        CLEAN.replace("on-change", "on_change"),
        CLEAN.replace('"200"', "200"),
        CLEAN.replace('kind = "site"\n', ""),
        CLEAN.replace('["A', '"A').replace('}"]', '}"'),
        CLEAN.replace('["Authorization: ', '{Authorization = "').replace('"]', '"}'),
    ],
    ids=range(12),
)
def test_a_file_as_people_save_it_means_the_same_as_the_line(load, content):
    assert load(content) == [parse_line(LINE, "/", Settings())]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace('"5m"', "5"), 'loop "shop" (line 1): every: "5" has no unit'),
        (CLEAN + CLEAN, "(line 10): two loops can't share a name"),
        (CLEAN + "contain = 'x'", "Did you mean contains?"),
        (CLEAN + "Every = '1m'", "every is written in two ways"),
        (CLEAN + "timeout = ['1s', '2s']", "takes one value"),
        (CLEAN + 'contains = "\\d"', "single quotes"),
        (CLEAN.replace('"site"', '"stie"'), "Did you mean site?"),
        (CLEAN.replace('"shop"', "“shop”"), "(at line 2, column 8). That line holds curly"),
        (CLEAN.replace("= ", "=\xa0"), "non-breaking space"),
        (f"```toml\n{CLEAN}```", "Markdown fence"),
        (CLEAN.replace("[[loop]]", "[[loops]]"), '"loops" is outside any loop'),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("", "it has no loop"),
        ("[[loop]]\nname = 'x'", "it has no target"),
        ("[[loop]]\n" * 5001, "the limit is 5,000"),
        ("a = " + "[" * 100_000, "nests too deeply"),
        ("#" * 5_000_001, "over 5 MB"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_wrong_file_names_the_place_and_the_remedy(load, content, message):
    with pytest.raises(UsageError, match=r"loops\.toml") as refusal:
        load(content)
    assert message in str(refusal.value)


def test_a_command_may_be_a_list(load):
    (spec,) = load("[[loop]]\nkind = 'cmd'\ntarget = ['echo', 'a b']")
    assert spec == parse_line("cmd -- echo 'a b'", "/", Settings())


def test_settings(tmp_path):
    path = tmp_path / "config.toml"
    assert load_settings(path) == Settings()
    path.write_bytes(b'\xef\xbb\xbfNotify = "desktop"\r\n\r\nhistory = 50\r\ntheme = "Light"\r\n')
    assert load_settings(path) == Settings({"notify": ["desktop"]}, history=50, theme="light")
    path.write_text("refrence = 'https://example.org'")
    with pytest.raises(UsageError, match=r"config\.toml.*Did you mean reference"):
        load_settings(path)
