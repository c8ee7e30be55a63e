"""PostgreSQL and Redis from conda-forge, downloaded once per machine."""

import asyncio
import os
import shutil
import sys
import tempfile
from pathlib import Path

import platformdirs
from django.core.management import CommandError

from madaiops.launcher.locks import locked


def cache_dir() -> Path:
    if folder := os.environ.get("MADAIOPS_CACHE_DIR"):
        return Path(folder).expanduser().resolve()
    # Root's servers run as `nobody`, who cannot enter root's home.
    is_root = os.geteuid() == 0
    return (platformdirs.site_cache_path if is_root else platformdirs.user_cache_path)("madaiops")


def programs(postgres_major: int) -> Path:
    """The folder that holds `postgres`, `redis-server` and their tools."""
    prefix = cache_dir() / f"postgresql-{postgres_major}"
    complete = prefix / ".complete"
    if not complete.exists():
        umask = os.umask(0o022)
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with locked(prefix.parent / "download.lock"):
                if not complete.exists():
                    download(prefix, postgres_major)
                    complete.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def download(prefix: Path, postgres_major: int) -> None:
    import rattler  # Large, and needed once.

    async def install(scratch: Path) -> None:
        records = await rattler.solve(
            [os.environ.get("MADAIOPS_CONDA_CHANNEL") or "conda-forge"],
            [f"postgresql {postgres_major}.*", "redis-server 8.*"],
            gateway=rattler.Gateway(cache_dir=scratch),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) // 1_000_000
        print(f"Fetching {len(records)} packages, {megabytes} MB ...", file=sys.stderr)
        await rattler.install(records, prefix, cache_dir=scratch, show_progress=True)

    print(f"Downloading PostgreSQL and Redis into {prefix} (once) ...", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
            asyncio.run(install(Path(scratch)))
    except Exception as error:  # rattler's errors have no common base.
        raise CommandError(
            f"Could not download PostgreSQL and Redis ({error}). Check the network and run this "
            "again, or set DATABASE_URL and REDIS_URL to use your own servers."
        ) from error
