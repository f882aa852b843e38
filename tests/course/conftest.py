import pytest

from tests.course.running import kernel


@pytest.fixture(scope="package")
def client():
    with kernel() as client:
        yield client
