"""Prometheus metrics. No label takes a value that a caller chooses."""

from prometheus_client import Counter, Gauge, Histogram

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

REQUESTS = Counter("harvest_requests", "Requests answered.", ["operation", "status"])
REQUEST_SECONDS = Histogram("harvest_request_seconds", "Time to answer.", ["operation"], buckets=SECONDS)
COMMIT_SECONDS = Histogram("harvest_commit_seconds", "Time to store a group of writes.", buckets=SECONDS)
LOAD_SECONDS = Histogram("harvest_load_seconds", "Time to reopen a session.", buckets=SECONDS)
SNAPSHOT_SECONDS = Histogram(
    "harvest_snapshot_seconds", "Time that a snapshot holds up its session.", buckets=SECONDS
)
EVENTS = Counter("harvest_events", "Events appended to sessions' logs.")
BUSY_EVICTIONS = Counter(
    "harvest_busy_evictions", "Sessions that had to leave memory while they were in use."
)
LIVE_SESSIONS = Gauge("harvest_live_sessions", "Sessions in memory.")
LIVE_BYTES = Gauge("harvest_live_bytes", "Estimated size of the sessions in memory.")
