import time


def wait_until(condition, what=None, seconds=60):
    """Return the first true value of `condition()`, or fail once the deadline has passed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what or condition}"
        time.sleep(0.05)
    return value
