"""Outside servers, and each role as a command of its own on each of two hosts."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import psycopg
import pytest

from madaiops.launcher.servers import Postgres, Redis, Servers, as_server_user
from madaiops.management.commands.up import is_healthy, role_commands
from tests.production.network import HUB, Host, may_make_networks, private_network
from tests.support.bots import Bot
from tests.support.installation import MADAIOPS, Installation
from tests.support.shell import Shell
from tests.support.simulator import SimulatorProcess
from tests.support.waiting import wait_until

PORT = 8000


class OutsidePostgres(Postgres):
    def start(self, command, **options):
        with (self.folder / "pg_hba.conf").open("w") as rules:
            rules.write("local all all trust\nhost all all samenet scram-sha-256\n")
        super().start([*command, f"--listen_addresses={HUB}"], **options)

    def new_database(self, name):
        """Owned by a user with no further rights, as at a hosting service."""
        with psycopg.connect(host=str(self.sockets), user="madaiops", autocommit=True) as admin:
            admin.execute(f"CREATE USER {name} PASSWORD 'p@ss word'")
            admin.execute(f"CREATE DATABASE {name} OWNER {name}")
        return f"postgresql://{name}:p%40ss%20word@{HUB}/{name}"


class OutsideRedis(Redis):
    url = f"redis://:sesame@{HUB}:6379/0"

    def launch(self):
        options = ["--bind", HUB, "--requirepass", "sesame", "--save", ""]
        self.start([self.program("redis-server"), *options], cwd=self.sockets, **as_server_user())

    def answers(self):
        return "Ready to accept connections" in self.log_file.read_text()


class Site(Host):
    """A host that runs one of each role, and shares no file with the others."""

    def __init__(self, number, folder, env):
        super().__init__(number)
        self.url, self.folder = f"http://{self.address}:{PORT}", folder
        self.env = {**os.environ, **env, "MADAIOPS_DATA_DIR": str(folder / "data")}
        self.roles = {}

    @contextmanager
    def running(self):
        with self:
            try:
                for name, arguments in role_commands(PORT).items():
                    where = ["--host", self.address] if name == "web" else []
                    with (self.folder / f"{name}.log").open("w") as log:
                        command = [*self.prefix, *MADAIOPS, *arguments, *where]
                        self.roles[name] = subprocess.Popen(
                            command, env=self.env, stdout=log, stderr=log
                        )
                wait_until(self.is_ready, "every role", 180)
                yield self
            finally:
                self.stop(signal.SIGKILL)

    def is_ready(self):
        assert all(role.poll() is None for role in self.roles.values()), self.logs()
        return is_healthy(self.url) and self.logs().count("The worker is ready") == 2

    def stop(self, number=signal.SIGTERM):
        for role in self.roles.values():
            role.send_signal(number)
        return {name: role.wait(120) for name, role in self.roles.items()}

    def logs(self):
        return "".join(file.read_text() for file in sorted(self.folder.glob("*.log")))


@pytest.fixture(scope="module")
def postgres(servers, tmp_path_factory):
    """`servers` has filled the download cache, which the private network could not."""
    if not may_make_networks():
        pytest.skip("Network namespaces need root and iproute2")
    folder = tmp_path_factory.mktemp("outside")
    server = OutsidePostgres(folder)
    with private_network(), Servers(folder, [server, OutsideRedis(folder)]):
        yield server


@pytest.fixture(scope="module")
def env(postgres, tmp_path_factory):
    secrets = Installation(tmp_path_factory.mktemp("secrets")).cli("secrets").stdout
    return {
        **dict(line.split("=", 1) for line in secrets.splitlines()),
        "DATABASE_URL": postgres.new_database("ops"),
        "REDIS_URL": OutsideRedis.url,
        "MADAIOPS_PUBLIC_URL": "https://ops.example.com",
    }


@pytest.fixture(scope="module")
def desk(env, tmp_path_factory):
    """Where the admin types commands. No role runs there."""
    return Installation(tmp_path_factory.mktemp("desk"), env=env)


@pytest.fixture(scope="module")
def sites(env, tmp_path_factory):
    with ExitStack() as stack:
        made = [Site(number, tmp_path_factory.mktemp("site"), env) for number in (2, 3)]
        yield [stack.enter_context(site.running()) for site in made]


@pytest.fixture(scope="module")
def trader(desk, sites):
    options = ("--still", "--no-limits", "--host", HUB)
    with SimulatorProcess(options=options) as simulator, Shell(desk) as shell:
        with sites[1].cut_off():  # So that the first host holds the stream.
            bot = Bot(sites[0], shell, simulator).wait_until_live()
        wait_until(sites[1].is_ready)
        yield bot
