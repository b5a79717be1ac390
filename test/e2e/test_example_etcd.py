"""The example of a real etcd, as `make demo-etcd` runs it."""

import pytest

from etcd_rotation import rotate_under_traffic


@pytest.mark.slow
def test_etcd_keeps_serving_through_a_ca_rotation(site):
    etcd = rotate_under_traffic(site, print)

    assert etcd.writes.calls > 0
    assert not etcd.refusals()
