"""`probdyn fit` as a whole process: beside FIGAROH, and on ten times the recording.

    python -m venv ../figaroh && ../figaroh/bin/pip install figaroh==1.0.2
    python benchmarks/fit.py --figaroh-python ../figaroh/bin/python

Each process runs on one core with one BLAS thread. They take turns, after a round that warms the caches
and compiles the bytecode, and the table gives the medians.
"""

import argparse
import gzip
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
PANDA = HERE.parents[1] / "shared" / "recordings" / "panda"


def measure(command):
    """Run a command, and return its wall time (s), CPU time (s) and peak resident memory (MB)."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{output.read()}\nfailed: {' '.join(map(str, command))}")
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write_repeated(source, target, times):
    """Write a recording several times over, with a pause of a second in between."""
    with gzip.open(source, "rt") as file:
        header, *lines = file
    rows = [line.split(",", 1) for line in lines]
    period = float(rows[-1][0]) - float(rows[0][0]) + 1.0
    with gzip.open(target, "wt", compresslevel=6) as file:
        file.write(header)
        for repeat in range(times):
            file.writelines(f"{float(stamp) + repeat * period:.9f},{rest}" for stamp, rest in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--figaroh-python", help="a Python with FIGAROH; without it, that part is left out")
    parser.add_argument("--recording", default=PANDA / "learn.csv.gz", help="a .csv.gz with time first")
    parser.add_argument("--urdf", default=PANDA / "robot.urdf")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--replay", action="store_true", help="also measure `probdyn replay`")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    with tempfile.TemporaryDirectory() as name:
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", PYTHONPYCACHEPREFIX=name)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        long, model, table = (Path(name) / file for file in ("long.csv.gz", "model.npz", "torque.csv"))
        write_repeated(options.recording, long, 10)
        outputs = {"fit": ["--out", model]}
        if options.replay:
            outputs["replay"] = ["--save", model, "--out", table]
        commands = {}
        for command, flags in outputs.items():
            probdyn = [sys.executable, "-m", "probdyn_ros", command, "--urdf", options.urdf, *flags]
            commands[command] = [*probdyn, options.recording]
            commands[f"{command}, ten times"] = [*probdyn, long]
        if options.figaroh_python:
            figaroh = [options.figaroh_python, HERE / "fit_figaroh.py", options.recording, options.urdf]
            commands["FIGAROH, every sample"] = [*figaroh, "1", model]
            commands["FIGAROH, decimated by 10"] = [*figaroh, "10", model]
        rounds = [
            {label: measure(words) for label, words in commands.items()} for _ in range(1 + options.repeats)
        ][1:]

    results = {
        label: [statistics.median(values) for values in zip(*(run[label] for run in rounds), strict=True)]
        for label in commands
    }
    print(f"{'':26} wall (s)  CPU (s)  peak (MB)")
    for label, (wall, cpu, memory) in results.items():
        print(f"{label:26} {wall:8.2f} {cpu:8.2f} {memory:10.0f}")
    print("\nratios")
    for label, figures in results.items():
        other = "fit" if label.startswith("FIGAROH") else label.partition(",")[0]
        if other != label:
            wall, cpu, memory = (ours / theirs for ours, theirs in zip(figures, results[other], strict=True))
            print(f"{label:26} {wall:8.2f} {cpu:8.2f} {memory:10.2f}  over {other}")


if __name__ == "__main__":
    main()
