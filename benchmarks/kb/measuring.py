"""Running `vrdu-kb` as a user would, and watching its time and memory."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

COMMAND = str(Path(sys.executable).with_name("vrdu-kb"))


def seconds(*arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - started


def watched(*arguments: object) -> str:
    """Wall time, processor time, and the peak of the resident memory of all its processes added up."""
    started, peak, processor = time.perf_counter(), 0, {}
    process = psutil.Popen([COMMAND, *map(str, arguments)])
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            processor |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(process.returncode)
    wall = time.perf_counter() - started
    return f"{wall:.1f} s, {sum(processor.values()):.0f} s of processor time, peak {peak / 1e9:.2f} GB"


def size(folder: Path) -> str:
    return f"{sum(path.stat().st_size for path in folder.rglob('*')) / 1e6:,.0f} MB on disk"
