from django.db import models
from django.utils import timezone

from orders.models import Account, Instrument


class SyncState(models.Model):
    """How far one account's two loops have got. Times are on our clock."""

    account = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="sync")

    stream_holder = models.TextField(default="")
    stream_lease_until = models.DateTimeField(default=timezone.now)
    stream_connected_at = models.DateTimeField(null=True)  # None while it is not subscribed.
    stream_lost_at = models.DateTimeField(default=timezone.now)
    stream_event_at = models.DateTimeField(null=True)
    stream_problem = models.TextField(default="")
    resubscribe_asked_at = models.DateTimeField(null=True)

    pass_holder = models.TextField(default="")
    pass_lease_until = models.DateTimeField(default=timezone.now)
    next_pass_at = models.DateTimeField(default=timezone.now)
    full_pass_asked_at = models.DateTimeField(default=timezone.now)
    # When the last such pass began: what it saw is at least that recent.
    reconciled_at = models.DateTimeField(null=True)  # Complete: every symbol checked since.
    verified_at = models.DateTimeField(null=True)  # Complete and full.
    caught_up_at = models.DateTimeField(null=True)  # Every symbol's history was read since.
    clean_at = models.DateTimeField(null=True)  # Complete, with no difference left open.
    interval_seconds = models.FloatField(default=1)
    problem = models.TextField(default="")  # What the last pass could not check.

    holdings_at = models.DateTimeField(null=True)  # Of the venue's side of the balances.
    # By symbol: entry_price, mark_price, liquidation_price and margin, as text or None.
    position_details = models.JSONField(default=dict)
    usd_prices = models.JSONField(default=dict)  # By asset, as text. Rough: they size a loss.
    clock_offset_seconds = models.FloatField(null=True)
    budget = models.JSONField(default=list)  # Each: name, window_seconds, amount, used.
    blocked_until = models.DateTimeField(null=True)  # The venue takes no request, not even cancels.
    pass_state = models.JSONField(default=dict)  # A `PassState`.


class Cursor(models.Model):
    """How far REST has been read for one symbol."""

    instrument = models.OneToOneField(
        Instrument, models.CASCADE, primary_key=True, related_name="cursor"
    )
    history_until = models.DateTimeField()  # Orders and fills, on the venue's clock.
    history_read_at = models.DateTimeField()  # When the last reading that caught up began.
    problem = models.TextField(default="")
    retry_at = models.DateTimeField(null=True)


class Pass(models.Model):
    """A pass, or a run of passes with one result. Only the latest are kept."""

    class Result(models.TextChoices):
        """From best to worst."""

        MATCHED = "matched"
        SETTLING = "settling"
        EXPLAINED = "explained"
        HEALED = "healed"
        COULD_NOT_CHECK = "could_not_check", "Could not check"
        BREAK = "break"

    account = models.ForeignKey(Account, models.CASCADE, related_name="passes", db_index=False)
    full = models.BooleanField()  # At a start, after a reconnect or on demand.
    result = models.TextField(choices=Result)
    detail = models.TextField(default="")
    count = models.IntegerField(default=1)
    first_started_at = models.DateTimeField()
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["account", "id"], name="pass_by_account")]
