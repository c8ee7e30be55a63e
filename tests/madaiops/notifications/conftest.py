import pytest

from madaiops.notifications import channels
from tests.support.world import OPERATOR


@pytest.fixture
def channel(world, inbox):
    return channels.add("desk", inbox.url, False, OPERATOR)
