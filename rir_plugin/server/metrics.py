"""What the server counts for Prometheus, over all its workers."""

import functools
import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

# prometheus_client reads it when it is imported, and then keeps each process's counts in a file.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 1)
_CAUGHT_UP = "rir_caught_up_timestamp_seconds"


class Metrics:
    """The server's Prometheus counters, in a registry of their own."""

    def __init__(self, folder: str | None = None) -> None:
        """Several workers share a `folder`, which FOLDER_VARIABLE must have named at the start."""
        self.registry = CollectorRegistry()
        self._process = ProcessCollector(registry=None if folder else self.registry)
        shared: dict[str, Any] = {"namespace": "rir", "registry": None if folder else self.registry}

        def gauge(name: str, meaning: str, mode: Any) -> Gauge:
            return Gauge(name, meaning, multiprocess_mode=mode, **shared)

        requests = Counter("requests", "Requests for the model.", ["route", "status"], **shared)
        seconds = Histogram("request_seconds", "Their time.", ["route"], buckets=_SECONDS, **shared)
        # Finding a label's series takes longer than counting.
        self._requests = functools.cache(requests.labels)
        self._seconds = functools.cache(seconds.labels)
        self.fallbacks = Counter("fallbacks", "Lists of best-sellers.", **shared)
        self.skipped = Counter("skipped_items", "Unknown items in requests.", **shared)
        self.reloads = Counter("reloads", "Model files that a worker took up.", **shared)
        self.failures = Counter("reload_failures", "Those that could not be read.", **shared)
        self.saved_at = gauge("model_timestamp_seconds", "When the model was saved.", "livemin")
        if not folder:
            return
        self.registry.register(_AllWorkers(folder))
        self.workers = gauge("workers", "Workers that answer.", "livesum")
        self.restarts = Counter("worker_restarts", "Workers that replaced another.", **shared)
        self._memory = gauge("resident_memory_bytes", "That of all workers.", "livesum")
        self._gauge, self._shared = gauge, shared

    def with_journal(self) -> "JournalMetrics":
        return JournalMetrics(self._gauge, self._shared)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def measure_memory(self) -> None:
        for family in self._process.collect():
            if family.name == "process_resident_memory_bytes":
                self._memory.set(family.samples[0].value)


class JournalMetrics:
    """The counters of a server with a journal."""

    def __init__(self, gauge: Any, shared: dict[str, Any]) -> None:
        self.events = Counter("events", "Events that were committed.", **shared)
        self.skipped = Counter("skipped_events", "Those sent again, or forgotten.", **shared)
        self.unrecorded = Counter("unrecorded_lists", "Lists lost in a long outage.", **shared)
        self.pending = gauge("pending_events", "Read, and not yet in the model.", "livemax")
        self.caught_up = gauge(_CAUGHT_UP[4:], "When a worker last had every event.", "liveall")


class _AllWorkers:
    """The workers' counts added up. Their lag is worked out here, so that a stuck one shows."""

    def __init__(self, folder: str) -> None:
        self._files = MultiProcessCollector(None, folder)

    def collect(self) -> Iterator[Metric]:
        for family in self._files.collect():
            if family.name != _CAUGHT_UP:
                yield family
            elif moments := [sample.value for sample in family.samples if sample.value]:
                meaning = "How long ago the slowest worker last had every event."
                yield GaugeMetricFamily("rir_lag_seconds", meaning, time.time() - min(moments))
