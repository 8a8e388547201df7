"""Peak memory of `legato judge` on a file and on one ten times larger: python -m benchmarks.judge_memory [ROWS]."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

COLUMNS = ("id", "question", "answer", "sources", "next_message", "system", "verdict", "user", "trace")


def rows(count: int) -> Iterator[tuple[object, ...]]:
    """`trace` is never judged. It makes the file large without making the run long."""
    for n in range(count):
        texts = f"How tall is tower {n}?", f"It is {n} metres tall.", f"Tower {n} is {n + n % 2} metres tall."
        yield n, *texts, "Thanks." if n % 3 else "Wrong.", f"model-{n % 4}", n % 2, n // 5, f"{n} " + "log " * 2500


def write(path: Path, count: int) -> Path:
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(COLUMNS)
            csv.writer(file).writerows(rows(count))
        else:
            file.writelines(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows(count))
    return path


def peak_mb(*arguments: object) -> float:
    command = [sys.executable, "-m", "legato_cli", "judge", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_maxrss / 1024


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Compiling the kernels would count against the first run.
        peak_mb(write(Path(folder, "warm.jsonl"), 10))
        for suffix in ("jsonl", "csv"):
            files = [write(Path(folder, f"{size}.{suffix}"), size) for size in (count, 10 * count)]
            for mode in ([], ["--jsonl"], ["--html", Path(folder, "page.html")]):
                peaks = (f"{peak_mb(file, *mode):.0f} MB for {file.stat().st_size >> 20} MB" for file in files)
                print(f"{suffix}, {mode[0] if mode else 'table'}: {', '.join(peaks)} (target: the same)", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
