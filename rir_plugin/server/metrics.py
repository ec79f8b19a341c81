"""What the server counts for Prometheus."""

import functools
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 1)


class Metrics:
    """The server's Prometheus counters, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        shared: dict[str, Any] = {"namespace": "rir", "registry": self.registry}
        requests = Counter("requests", "Requests for the model.", ["route", "status"], **shared)
        seconds = Histogram("request_seconds", "Their time.", ["route"], buckets=_SECONDS, **shared)
        # Finding a label's series takes longer than counting.
        self._requests = functools.cache(requests.labels)
        self._seconds = functools.cache(seconds.labels)
        self.fallbacks = Counter("fallbacks", "Lists of best-sellers.", **shared)
        self.skipped = Counter("skipped_items", "Unknown items in requests.", **shared)
        self.reloads = Counter("reloads", "Replaced model files that were taken up.", **shared)
        self.failures = Counter("reload_failures", "Those that could not be read.", **shared)
        self.saved_at = Gauge("model_timestamp_seconds", "When the model was saved.", **shared)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)
