import json
import os
import re
import shlex
import subprocess
from datetime import UTC, datetime

import pytest

from madaiops.bots.tradingview import ALERT_TEXT
from orders.risk.limit_settings import DEFAULTS, DESCRIPTIONS
from tests.support.tools import CHECKOUT
from tests.support.waiting import wait_until

ROOT = CHECKOUT


@pytest.fixture
def as_bot(bot, tmp_path):
    env = {"MADAIOPS_URL": bot.installation.url, "MADAIOPS_TOKEN": bot.token}
    return {"env": {"PATH": os.environ["PATH"], **env}, "cwd": tmp_path, "text": True}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.crash
def test_the_example_is_killed_and_restarted_without_doubling(python, bot, as_bot):
    command = [python, ROOT / "client/examples/twap.py", "--slices", "6", "--every", "0.5"]
    command += ["--start", datetime.now(UTC).isoformat()]
    for last_words in ("Slice 1 is", "Slice 4 is"):
        with subprocess.Popen(command, stdout=subprocess.PIPE, **as_bot) as run:
            reached = any(last_words in line for line in run.stdout)
            run.kill()
        assert reached
    output = subprocess.check_output(command, timeout=120, **as_bot)
    assert output.count("FILLED") == len(bot.ledger()["orders"]) == 6
    assert bot.alerts("second_instance") == []


def test_the_python_examples_in_the_docs_run(python, bot, as_bot):
    place, amend, batch, follow = blocks("bots.md", "python")
    printed = [
        subprocess.check_output([python, "-c", code], timeout=120, **as_bot)
        for code in (place, place, amend, batch, follow)
    ]
    assert printed[0] == printed[1] == "FILLED 0.001 50000\n"
    ladder = "0.00202\n0.00204\n0.00206\n3 cancelled\n"
    assert printed[2:] == ["CANCELED [] []\n", ladder, "filled 0.01 at 3000\n"]
    assert len(bot.ledger()["trades"]) == 2


def test_the_example_of_protection_leaves_one_trailed_stop(python, bot, as_bot):
    (example,) = blocks("protection.md", "python")
    subprocess.run([python, "-c", example], timeout=120, check=True, **as_bot)

    def stops():
        return [(each["state"], each["stop_price"]) for each in bot.get("/orders")["items"]]

    wait_until(lambda: ("WORKING", "26000") in stops(), "the replacement")
    at_venue = [each for each in bot.ledger()["orders"] if each["status"] == "open"]
    assert [each["stop_price"] or each["price"] for each in at_venue] == ["26000", "90000"]


def test_the_commands_in_the_docs_run(bot, as_bot, curl):
    for line in "".join(blocks("bots.md", "sh")).splitlines():
        assert bot.shell.cli(*shlex.split(line.replace("main", bot.account))[1:]).stdout
    order, events = (
        json.loads(subprocess.check_output(["sh", "-c", code], timeout=120, **as_bot))
        for code in blocks("api.md", "sh")
    )
    assert events["items"][0]["order_id"] == order["id"]


def test_the_docs_give_the_real_alert_text_and_limits():
    assert blocks("bots.md", "json") == [ALERT_TEXT + "\n"]
    rows = re.findall(
        r"^\| `([a-z0-9-]+)` \|.*\| ?(\d*) \|$", (ROOT / "docs/bots.md").read_text(), re.M
    )
    documented = {name.replace("-", "_"): default for name, default in rows}
    assert documented == {name: str(DEFAULTS.get(name, "")) for name in DESCRIPTIONS}
