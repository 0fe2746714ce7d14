import pytest

from tests.classroom.fixtures import TEACHER_KEY, ClassroomFixture
from tests.server import ServerProcess


@pytest.fixture(scope="package")
def class_server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("class_server"), teacher_key=TEACHER_KEY) as server:
        yield server
    assert server.log_path.read_text() == ""


@pytest.fixture
def classroom(class_server):
    return ClassroomFixture(class_server)
