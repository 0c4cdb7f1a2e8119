"""SIGKILL at random moments of predict, tune and build, against runs that were left alone.

    python -m benchmarks.speed.kills --backbone microsoft/layoutlm-base-uncased

A job starts over an older output, is killed up to four times in a row, and is then left to finish. Only the
command's own process is killed. After each kill, every output must be the old one or the new one, whole, and
no process may be left. After each finish, the folder must equal that of the run that was left alone.
"""

import argparse
import io
import json
import os
import random
import shutil
import subprocess
import sys
import time
import zipfile
from collections import Counter
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from vrdu import samples

KILLS_IN_A_ROW = 4
GRACE_SECONDS = 5
FORMATS = ("jsonl", "csv", "xlsx", "html", "ls.json")
WITH_WORKERS = ("jsonl", "csv")


class Fault(Exception):
    pass


class Job:
    """`command` writes into the folder `out`, where `older` has written before."""

    def __init__(self, home, command, older, *, cache=None):
        """With no `cache`, each series of kills starts with an empty one, and so prepares the backbone."""
        self.home, self.command, self.is_cold = home, command, cache is None
        self.out, self.cache = home / "out", cache or home / "cache"
        (home / "tmp").mkdir(parents=True)
        self.finish(older)
        self.old = contents(shutil.copytree(self.out, home / "old"))
        self.reset()
        self.seconds = self.finish(command)
        self.new = contents(self.out)
        if self.new == self.old:
            raise Fault("the old output cannot be told from the new")
        self.reset()

    def reset(self):
        for folder in [self.out, self.cache] if self.is_cold else [self.out]:
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.home / "old", self.out)

    def start(self, command):
        program, *arguments = map(str, command)
        with (self.home / "stderr").open("w") as errors:
            return subprocess.Popen(
                [Path(sys.executable).with_name(program), *arguments],
                cwd=self.home,
                env=os.environ | {"VRDU_CACHE": str(self.cache), "TMPDIR": str(self.home / "tmp")},
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )

    def finish(self, command):
        began = time.monotonic()
        self.check_ending(self.start(command).wait())
        return time.monotonic() - began

    def check_ending(self, status):
        # Status 1 is for the one bad document among predict's inputs.
        errors = (self.home / "stderr").read_text()
        if status != ("broken.pdf" in errors) or "Traceback" in errors:
            raise Fault(f"ended with status {status}: {errors}")

    def kill(self, delay):
        """Whether it was still running after `delay` seconds, or with None, when its draft appeared."""
        stale = self.drafts()
        process = self.start(self.command)
        if delay is None:
            while process.poll() is None and self.drafts() <= stale:
                time.sleep(0.0002)
        else:
            with suppress(subprocess.TimeoutExpired):
                process.wait(delay)
        process.kill()
        if process.wait() >= 0:
            self.check_ending(process.returncode)
        self.check_survivors()
        return process.returncode < 0

    def drafts(self):
        with suppress(FileNotFoundError):
            return {(path, path.stat().st_mtime_ns) for path in self.out.glob(".*.draft")}
        return set()

    def check_survivors(self):
        """An orphan has no parent to find it by, but it keeps the environment that it was given."""
        left = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMPDIR") == str(self.home / "tmp"):
                    left.append(process)
        deadline = time.monotonic() + GRACE_SECONDS
        while (left := list(filter(is_running, left))) and time.monotonic() < deadline:
            time.sleep(0.02)
        commands = [" ".join(process.cmdline()) for process in left]
        for process in left:
            process.kill()
        if left:
            raise Fault(f"outlived the command: {commands}")

    def check_whole(self):
        """Returns how far the killed run had come."""
        found = contents(self.out)
        if "vrdu-kb.json" in self.new:  # A base is the parts that its manifest names.
            is_whole = self.old.items() <= found.items() or self.new.items() <= found.items()
        else:
            names = {name for name in (*found, *self.old) if not name.startswith(".")}
            is_whole = all(found.get(name, b"") in (self.old.get(name), self.new.get(name)) for name in names)
        if not is_whole:
            raise Fault("an output is neither the old one nor the new")
        if self.new.items() <= found.items():
            return "after the output"
        return "with no work on disk" if found == self.old else "with work on disk"

    def check_finished(self):
        found = contents(self.out)
        if wrong := {name for name, _ in found.items() ^ self.new.items()}:
            raise Fault(f"differs from the run that was left alone: {sorted(wrong)}")
        if left := [*self.out.glob(".*.draft"), *self.cache.rglob(".*.draft*")]:
            raise Fault(f"left drafts behind: {left}")
        self.reset()


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def contents(folder):
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for name in [name for name in files if name.endswith(".xlsx") and not name.startswith(".")]:
        # A workbook records when it was made.
        with zipfile.ZipFile(io.BytesIO(files[name])) as book:
            files[name] = b"".join(book.read(part) for part in book.namelist() if part != "docProps/core.xml")
    return files


def torment(jobs, n_random, n_aimed, seed):
    """Counts of what happened. Aimed kills come as the output is written, which chance would seldom hit."""
    chance, counts = random.Random(seed), Counter()
    for job in cycle(jobs):
        if counts["random kills"] >= n_random and counts["aimed kills"] >= n_aimed:
            return dict(counts)
        shares = [chance.random() for _ in range(min(KILLS_IN_A_ROW, n_random - counts["random kills"]))]
        for number, share in enumerate(shares + [None] * (counts["aimed kills"] < n_aimed)):
            began = time.monotonic()
            if not job.kill(share and share * job.seconds):
                if number == 0:  # A whole run, on a machine that is less busy than it was.
                    job.seconds = time.monotonic() - began
                break
            counts.update(["aimed kills" if share is None else "random kills", job.check_whole()])
        else:
            job.finish(job.command)
        job.check_finished()
        counts["finished jobs"] += 1


def tune_command(backbone, steps):
    folder = samples.FOLDER / "labelled"
    sheets = "--values", folder / "labels.csv", "--rows", folder / "items.csv"
    settings = "--backbone", backbone, "--steps", steps, "--no-calibrate"
    return [
        "vrdu-prompt",
        "tune",
        "--task",
        "ser",
        folder,
        *sheets,
        *settings,
        "--out",
        "out/task.safetensors",
    ]


def tune_jobs(home, backbone):
    return [Job(home / "tune", tune_command(backbone, 20), tune_command(backbone, 1))]


def predict_jobs(home, task, cache, n_documents, formats=FORMATS):
    """Native files, PDFs, a file of many documents and a broken file."""
    inbox = shutil.copytree(samples.FOLDER / "inbox", home / "inbox")
    (inbox / "broken.pdf").write_bytes(b"%PDF-1.4 cut")
    natives = [
        json.loads(path.read_text())["pages"] for path in sorted(samples.FOLDER.glob("*native/*.json"))
    ]
    lines = []
    for number, pages in zip(range(n_documents), cycle(natives)):
        page = {key: pages[0][key] for key in ("width", "height", "words")}
        page["words"][0]["text"] = f"{number}"
        lines.append(json.dumps({"pages": [page]}))
    for number, line in enumerate(lines[::2]):
        (inbox / f"{number}.json").write_text(line)
    (inbox / "many.jsonl").write_text("\n".join(lines[1::2]))

    def job(suffix):
        command = ["vrdu-prompt", "predict", task, "--out", f"out/found.{suffix}"]
        workers = ["--workers", 2] if suffix in WITH_WORKERS else []
        return Job(home / suffix, [*command, inbox, *workers], [*command, inbox / "0.json"], cache=cache)

    return list(map(job, formats))


def build_jobs(home, encoder, cache, n_entries):
    chance = random.Random(0)
    words = ["".join(chance.choices("aeioubcdfgklmnprst", k=7)) for _ in range(5000)]
    with (home / "table.jsonl").open("w") as table:
        for number in range(1, n_entries + 1):
            label, description = (" ".join(chance.choices(words, k=k)) for k in (2, 16))
            print(json.dumps({"id": f"Q{number}", "label": label, "description": description}), file=table)
    (home / "vendors.csv").write_text("name\nAcme\n")
    options = ["--out", "out", "--workers", 2, *(["--encoder", encoder] if encoder else ["--no-index"])]
    new, old = (["vrdu-kb", "build", home / name, *options] for name in ("table.jsonl", "vendors.csv"))
    return [Job(home / "build", new, old, cache=cache)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("commands", nargs="*", default=["predict", "tune", "build"])
    parser.add_argument("--backbone", required=True, help="a hub name or an absolute path")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--cache", type=Path, help="for predict and build; by default a new one")
    parser.add_argument("--documents", type=int, default=200)
    parser.add_argument("--entries", type=int, default=45_000)
    parser.add_argument("--formats", nargs="+", default=FORMATS)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--aimed", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.commands:
        with TemporaryDirectory() as folder:
            home = Path(folder)
            cache = options.cache.absolute() if options.cache else home / "cache"
            if name == "predict":
                program, *arguments = map(str, tune_command(options.backbone, 20))
                command = [Path(sys.executable).with_name(program), *arguments]
                environment = os.environ | {"VRDU_CACHE": str(cache)}
                subprocess.run(command, cwd=home, env=environment, check=True, capture_output=True)
                task = home / "out" / "task.safetensors"
                jobs = predict_jobs(home, task, cache, options.documents, options.formats)
            elif name == "tune":
                jobs = tune_jobs(home, options.backbone)
            else:
                jobs = build_jobs(home, options.encoder, cache, options.entries)
            counts = torment(jobs, options.kills, options.aimed, options.seed)
            print(json.dumps({"command": name, "seconds": round(jobs[0].seconds, 1), **counts}), flush=True)


if __name__ == "__main__":
    main()
