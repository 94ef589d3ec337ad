import signal

from tests.support.system import need


def test_the_demo_breaks_and_heals_a_real_site_and_leaves_nothing_behind(cli, tmp_path):
    need("git")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    demo = cli.start("demo", TMPDIR=str(scratch))
    assert "502 Bad Gateway" in demo.until("failing")["title"]
    assert demo.until("recovered")["loop"] == "shop"
    assert "blind" not in demo.types
    assert demo.finish(signal.SIGINT) == 130
    assert (list(scratch.iterdir()), cli.home.exists()) == ([], False)
