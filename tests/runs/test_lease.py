import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.errors import InputError
from harness.runs import lease
from harness.runs.lease import Holder, Lease, LeaseLost, read_lease


def held_elsewhere(folder, seconds_ago, generation=1):
    path = folder / f".lease.{generation}"
    path.write_text(Holder(host="node7", kernel="another", pid=1, started="1").model_dump_json())
    os.utime(path, (time.time() - seconds_ago,) * 2)


def test_a_holder_on_another_host_is_alive_while_its_heart_beats(tmp_path):
    held_elsewhere(tmp_path, 5)
    with pytest.raises(InputError, match="node7"), Lease(tmp_path):
        pass
    held_elsewhere(tmp_path, 500)
    with Lease(tmp_path) as taken:
        assert read_lease(tmp_path).holder.pid == os.getpid()
        assert taken.last_heartbeat == pytest.approx(time.time() - 500, abs=60)
    assert read_lease(tmp_path) is None


def test_of_many_rivals_for_a_dead_holders_run_one_wins(tmp_path):
    held_elsewhere(tmp_path, 500)
    barrier = threading.Barrier(8)

    def contend(_):
        barrier.wait()
        try:
            with Lease(tmp_path):
                return barrier.wait() >= 0
        except InputError:
            return barrier.wait() < 0

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(contend, range(8))) == 1


def test_a_holder_that_was_taken_for_dead_stops_and_leaves_the_new_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.01)
    told = threading.Event()
    with Lease(tmp_path, on_loss=told.set) as ours:
        held_elsewhere(tmp_path, 0, generation=2)
        assert told.wait(30)
        with pytest.raises(LeaseLost):
            ours.check()
    assert read_lease(tmp_path).holder.host == "node7"
