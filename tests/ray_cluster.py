"""A Ray cluster on loopback that reaches nothing else. Prints its address, and runs until stdin closes.

Give it and its callers the same RAY_AUTH_TOKEN.

`ray start --head` is not used, because the head's API server asks the cloud metadata addresses which
provider it is on, even with the dashboard and usage statistics off.
"""

import os
import sys
import tempfile
from contextlib import suppress

import psutil

os.environ |= {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Loopback only, and no search for this machine's address.
    "RAY_enable_metrics_collection": "0",
}

from ray._private.node import Node
from ray._private.parameter import RayParams


class Head(Node):
    def start_api_server(self, **_):
        pass


# Not under pytest's folder, whose path is too long for a socket.
with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
    settings = RayParams(
        node_ip_address="127.0.0.1",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},  # Looking for one may ask a metadata address too.
        object_store_memory=1 << 30,
        temp_dir=folder,
        no_monitor=True,
        include_log_monitor=False,
        include_dashboard=False,
        min_worker_port=0,
        max_worker_port=0,
    )
    head = Head(settings, head=True)
    print(head.gcs_address, flush=True)
    sys.stdin.read()
    started = psutil.Process().children(recursive=True)
    head.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
    for process in started:  # The raylet's agents would stay a while.
        with suppress(psutil.NoSuchProcess):
            process.kill()
