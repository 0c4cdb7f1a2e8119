"""Functions for the guarded child to run."""

import logging
import os
import sys
import time

from vrdu.documents.guard import begin_page, loading
from vrdu.processes import count_cores


def report(path, options):
    print("noise")
    logging.getLogger("vrdu.child").warning("%d%% of %s", 5, path)
    return {"pid": os.getpid(), "threads": count_cores(), "has_torch": "torch" in sys.modules}


def setting(path, options, name):
    return os.environ.get(name)


def dawdle(path, options):
    with loading():
        time.sleep(1.2)
    for frame in range(4):
        begin_page(frame)
        time.sleep(0.3)
    return "done"
