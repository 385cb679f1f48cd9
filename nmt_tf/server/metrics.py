"""What the server tells Prometheus. No label holds anything that a client wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("nmt_tf_requests", "Requests answered.", ["endpoint", "status"], registry=own)
        self.seconds = Histogram("nmt_tf_request_seconds", "Time to answer a request.", ["endpoint"], registry=own)
        self.batch_rows = Histogram(
            "nmt_tf_batch_texts",
            "Texts in one call of a model.",
            ["model"],
            buckets=[2**n for n in range(8)],
            registry=own,
        )
        self.waiting = Gauge("nmt_tf_waiting_texts", "Texts that are not translated yet.", ["model"], registry=own)
        self.version = Gauge("nmt_tf_model_version", "The number of the export in use.", ["model"], registry=own)
