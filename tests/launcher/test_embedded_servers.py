import pytest
import redis
from django.db import connection


@pytest.mark.django_db
def test_postgres_is_durable_and_has_no_network_address():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('fsync'), current_setting('synchronous_commit'),"
            " current_setting('listen_addresses')"
        )
        assert cursor.fetchone() == ("on", "on", "")


def test_redis_has_no_network_address(redis_url):
    assert redis.Redis.from_url(redis_url).config_get("port") == {"port": "0"}


def test_sockets_are_private(servers):
    assert servers.sockets.stat().st_mode & 0o777 == 0o700
