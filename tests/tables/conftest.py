import logging

import pytest


@pytest.fixture(scope="module")
def two_workers():
    """A cluster of two processes on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster


@pytest.fixture
def client(two_workers):
    with two_workers.get_client() as client:
        client.wait_for_workers(2, timeout=60)
        yield client
