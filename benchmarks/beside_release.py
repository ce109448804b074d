"""This checkout beside an earlier commit: the same scores from `whyword evaluate`, and in how much time."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import harness

import whyword


def seconds(source, data, out, texts):
    command = [sys.executable, "-m", "whyword", "evaluate", harness.SST2, data / "sst2.csv.gz", "--out", out]
    started = time.perf_counter()
    subprocess.run(
        [*command, "--split", "validation", "--sample", str(texts)],
        env=os.environ | {"PYTHONPATH": str(source)},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with sst2.csv.gz")
    parser.add_argument("commit")
    parser.add_argument("--texts", type=int, default=30)
    args = parser.parse_args()
    with harness.source_of(args.commit) as scratch:
        sources = {"then": Path(scratch, "src"), "now": harness.ROOT / "src"}
        taken = {name: seconds(path, args.data, Path(scratch, name), args.texts) for name, path in sources.items()}
        runs = [whyword.load_run(Path(scratch, name)) for name in sources]
        pairs = list(zip(*(run.explanations() for run in runs), strict=True))
        print(f"{len(pairs)} explanations; largest difference {max(abs(a.scores - b.scores).max() for a, b in pairs)}")
        figures = [run.by_text().query("metric != 'seconds'").value for run in runs]
        print(f"Largest difference in a figure: {(figures[0] - figures[1]).abs().max()}")
        print(f"{taken['then']:.1f} s then, {taken['now']:.1f} s now: {taken['then'] / taken['now']:.2f} times as fast")
