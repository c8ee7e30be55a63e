"""The product installed outside the checkout, as users get it."""

import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import urllib3

from madaiops.launcher.binaries import cache_dir
from tests.support.installation import Installation
from tests.support.waiting import wait_until

CHECKOUT = Path(__file__).parents[2]


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def from_wheel(folder):
    run("uv", "build", "--wheel", "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def from_git(folder):
    """The working tree as a repository of its own, so that what is tested is what is here."""
    git = ["git", "--git-dir", folder / "repository", "--work-tree", CHECKOUT]
    run("git", "init", "--bare", folder / "repository")
    run(*git, "add", "--all", CHECKOUT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All")
    return f"git+{(folder / 'repository').as_uri()}"


@pytest.fixture
def folder(servers):
    """Not pytest's, which another user cannot enter. `servers` has filled the download cache."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.mark.parametrize(("source", "as_root"), [(from_wheel, False), (from_git, True)])
def test_an_installed_copy_trades_and_serves_its_pages(folder, source, as_root):
    # The system's own Python, as ours may live in a home that the other user cannot enter.
    python = shutil.which("python3", path=os.defpath) if os.geteuid() == 0 else None
    run("uv", "venv", "--python", python or sys.executable, folder / "venv")
    run("uv", "pip", "install", "--python", folder / "venv", source(folder))
    home, user = folder / "home", {}
    (home / "orders").mkdir(parents=True)  # A folder of the user's that has a package's name.
    (home / "orders" / "__init__.py").touch()
    if os.geteuid() == 0 and not as_root:
        ordinary = pwd.getpwnam("daemon")
        os.chown(home, ordinary.pw_uid, ordinary.pw_gid)
        user = {"user": ordinary.pw_uid, "group": ordinary.pw_gid, "extra_groups": []}
    env = {"HOME": str(home), "MADAIOPS_CACHE_DIR": str(cache_dir())}
    command = [folder / "venv" / "bin" / "madaiops"]

    with Installation(home / "data", demo=True, env=env, command=command, cwd=home, **user) as up:
        page = urllib3.request("GET", f"{up.url}/login/")
        assets = re.findall(r'"(/static/[^"]+)"', page.data.decode())
        assert page.status == 200 and assets
        assert {urllib3.request("GET", up.url + path).status for path in assets} == {200}
        wait_until(lambda: up.sql("SELECT 1 FROM orders_order WHERE venue_order_id <> ''"))
        assert up.stop() == 0
