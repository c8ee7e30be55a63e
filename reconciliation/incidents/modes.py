"""An account that is switched to a mode which we cannot book rightly is paused."""

from orders.store.journal import open_journal
from reconciliation.incidents.breaks import raise_break
from reconciliation.rules.alert_kinds import AlertKind
from venues.interface import Unsupported


def refuse(account_id: int, problem: Unsupported) -> None:
    """A break that is resolved while the mode lasts is raised anew."""
    with open_journal(account_id) as journal:
        account, cause = journal.account, AlertKind.ACCOUNT_MODE
        if not account.findings.unresolved_breaks().filter(cause=cause).exists():
            raise_break(account, cause, f"{cause}:{journal.now.isoformat()}", str(problem))
