import re
from pathlib import Path

import pytest

from venues.registry import CONTRACTS

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("package", ["orders", "reconciliation"])
def test_the_deciding_code_names_no_venue(package):
    names = re.compile("|".join(name.split("-")[0] for name in CONTRACTS), re.IGNORECASE)
    files = list((ROOT / package).rglob("*.py"))
    assert files
    assert [file.name for file in files if names.search(file.read_text())] == []


@pytest.mark.parametrize("contract", CONTRACTS.values(), ids=CONTRACTS)
def test_the_docs_have_a_section_for_each_venue(contract):
    assert f"`--venue {contract.name}`" in (ROOT / "docs/venues.md").read_text()
