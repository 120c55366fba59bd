import pytest

from tests.support.sheets import two_cases


@pytest.fixture
def cases(api):
    return two_cases(api)
