import gitea
import github
import openapi
import pytest
from github_api import Api
from world import World


@pytest.fixture(scope="session")
def gitea_server():
    server = gitea.Server()
    yield server
    server.remove()


@pytest.fixture
def on_gitea(gitea_server, tmp_path):
    world = World(tmp_path, gitea.Site(gitea_server), gitea_server.url)
    yield world
    world.close()


@pytest.fixture
def on_github(tmp_path):
    api = Api(github.Site(tmp_path / "forge.git"), openapi)
    world = World(tmp_path, api.site, api.url)
    world.api = api
    yield world
    world.close()
    api.stop()
    assert api.faults == []


@pytest.fixture(params=["on_gitea", "on_github"])
def w(request):
    return request.getfixturevalue(request.param)
