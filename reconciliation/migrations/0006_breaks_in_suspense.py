"""A balance break that is older than `Finding.suspense` may still get its record."""

from decimal import Decimal
from typing import Any

from django.db import migrations


def fill_suspense(apps: Any, schema_editor: Any) -> None:
    adjustments = apps.get_model("orders", "Adjustment").objects
    findings = apps.get_model("reconciliation", "Finding").objects
    for found in findings.filter(kind="break", cause="balance_mismatch").iterator():
        if not adjustments.filter(account=found.account_id, key=f"undo:{found.key}").exists():
            found.suspense = {
                asset: f"{Decimal(theirs) - Decimal(found.ours[asset]):f}"
                for asset, theirs in found.theirs.items()
            }
            found.save(update_fields=["suspense"])


class Migration(migrations.Migration):
    dependencies = [("reconciliation", "0005_alarms")]
    operations = [migrations.RunPython(fill_suspense, migrations.RunPython.noop)]
