import pytest

from tests.support.screen import Stage
from tests.support.tmux import Tmux


@pytest.fixture
async def stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with Stage(tmp_path) as stage:
        yield stage


@pytest.fixture
def tmux(tmp_path, cli):
    tmux = Tmux(tmp_path)
    yield tmux
    tmux.close()
