"""Live pages.

A page is made of regions. The hub reads and renders each watched region once per process, and each
page's socket sends what differs from what that page last got. A push is therefore never an event to
apply but the present state, and a fresh page is drawn by the very same code.
"""

from madaiops.dashboard.live.regions import region

__all__ = ["region"]
