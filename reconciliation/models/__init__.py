from reconciliation.models.announcements import Announcement
from reconciliation.models.findings import Alert, Finding, Resolution, ResumeRequest
from reconciliation.models.sync import Cursor, Pass, SyncState

__all__ = [
    "Alert",
    "Announcement",
    "Cursor",
    "Finding",
    "Pass",
    "Resolution",
    "ResumeRequest",
    "SyncState",
]
