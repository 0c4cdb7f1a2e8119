"""The main job on the packaged sample invoices: link, tune on five PDFs, and read three unseen ones.

Run it with `make demo`. It prints each command before running it, and leaves its files in demo-output/.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from vrdu import samples

BACKBONE = "microsoft/layoutlm-base-uncased"
OUTPUT = Path("demo-output")


def run(command, *arguments):
    arguments = [os.path.relpath(each) if isinstance(each, Path) else each for each in arguments]
    print(f"\n$ {shlex.join([command, *arguments])}", flush=True)
    if status := subprocess.run(
        [Path(sys.executable).with_name(command), *arguments], check=False
    ).returncode:
        sys.exit(status)


def main():
    labelled, inbox, task = (
        samples.FOLDER / "labelled",
        samples.FOLDER / "inbox",
        OUTPUT / "invoices.safetensors",
    )
    sheets = "--values", labelled / "labels.csv", "--rows", labelled / "items.csv"
    print(f"The backbone is LayoutLM v1 ({BACKBONE}). The first run downloads it: 450 MB.")
    run("vrdu-kb", "link", inbox / "invoice-006.pdf")
    run("vrdu-prompt", "tune", "--task", "ser", labelled, *sheets, "--backbone", BACKBONE, "--out", task)
    run("vrdu-prompt", "predict", task, inbox)
    run("vrdu-prompt", "predict", task, inbox, "--out", OUTPUT / "invoices.csv")
    run("vrdu-prompt", "predict", task, inbox, "--out", OUTPUT / "report.html")
    print(f"\nOpen {OUTPUT / 'report.html'} in a browser to check and correct the results.")


if __name__ == "__main__":
    main()
