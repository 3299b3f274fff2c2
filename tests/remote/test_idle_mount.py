"""What a mount keeps when it goes idle."""

import pytest
from mount.mounts import wait_until
from small_tables import parquet_of

FILES = 20


def test_footers_are_not_fetched_again(proxy, serve, bucket):
    for part in range(FILES):
        bucket.put(f"t/part-{part:02}.parquet", parquet_of([part]))
    # The listing expires meanwhile, and the footers must outlast that too.
    daemon = serve(f"{bucket.url}/t", "--refresh", "1")

    def requests_to_count():
        assert (daemon.folder / ".meta/count").read_text() == f"{FILES}\n"
        requests = sum(not request.is_listing for request in proxy.requests)
        proxy.reset_counts()
        return requests

    assert requests_to_count() >= FILES
    if daemon.is_resting():
        pytest.skip("without huge pages, nothing shows when a mount goes idle")
    assert requests_to_count() == 0
    wait_until(daemon.is_resting)
    assert requests_to_count() == 0
