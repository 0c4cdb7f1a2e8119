"""Accuracy beside its baselines: python -m benchmarks.accuracy DATA [ROW...]

Each run's figures are added to the results file as it ends, and a run that is already there is skipped.
"""

import argparse
import json
import logging
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.accuracy.corpora import Corpora
from benchmarks.accuracy.rows import Rows
from vrdu.prompting.hub import COMMERCIAL_BACKBONE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds funsd, cord-r, sroie and the rest")
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns of the rows to run")
    parser.add_argument("--backbone", default=COMMERCIAL_BACKBONE)
    parser.add_argument("--full-kb", help="a base built from the whole entity table, for the ablation")
    parser.add_argument(
        "--results", type=Path, default=Path(__file__).parents[1] / "results" / "accuracy.jsonl"
    )
    parser.add_argument("--splits", type=int, default=5, help="run at most this many splits of a row")
    options = parser.parse_intermixed_args()
    logging.disable(logging.WARNING)

    backbone, results = Path(options.backbone).name, defaultdict(dict)
    options.results.touch()
    for run in map(json.loads, options.results.read_text().splitlines()):
        if run["backbone"] == backbone:
            results[run["row"]][run["split"]] = run["figures"]
    rows = Rows(Corpora(options.data), options.backbone, options.full_kb, results).all()
    for name in (name for pattern in options.rows for name in rows if fnmatch(name, pattern)):
        measure, n_splits = rows[name]
        for split in sorted(set(range(min(n_splits, options.splits))) - set(results[name])):
            figures = {
                key: round(value, 2) if isinstance(value, float) else value
                for key, value in measure(split).items()
            }
            results[name][split] = figures
            with options.results.open("a") as file:
                print(
                    json.dumps({"backbone": backbone, "row": name, "split": split, "figures": figures}),
                    file=file,
                )
        print(summary(name, results), flush=True)


def summary(name, results):
    """Means and standard deviations over splits. A use of knowledge is also paired with none."""
    runs, columns = results[name], defaultdict(list)
    for split, figures in runs.items():
        for key, value in figures.items():
            columns[key] += [] if isinstance(value, list) else [value]
        if name.startswith("knowledge"):
            none = results["knowledge/none"].get(split)
            columns["gain"] += [figures["f1"] - none["f1"]] if none else []
    cells = [
        f"{key} {fmean(own):.1f}" + (f" ± {stdev(own):.1f}" if own[1:] else "")
        for key, own in columns.items()
        if own
    ]
    return f"{name} ({len(runs)} run): {', '.join(cells)}"


if __name__ == "__main__":
    main()
