import pytest

from ronde.watches import registry


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """Installs the `scripted` kind through a real entry point."""
    package = tmp_path / "site-packages" / "scripted-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: scripted\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[ronde.kinds]\nscripted = tests.support.scripted:Scripted\n"
    )
    monkeypatch.syspath_prepend(package.parent)
    registry._plugins.cache_clear()
    yield
    registry._plugins.cache_clear()
