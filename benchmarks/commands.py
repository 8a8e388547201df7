"""Times a first start, a first `legato score`, and `legato score` on a large vLLM result.

    python -m benchmarks.commands VLLM_RESULT.json

The result's requests are repeated to six million chunks. Exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.serving.load import serving

LEGATO = Path(sys.executable).with_name("legato")
CHUNKS = 6_000_000
FIRST_RUN_S = 10.0
CHUNKS_PER_S = 1.5e6


def first_start_s(folder: Path) -> float:
    os.environ.update(NUMBA_CACHE_DIR=str(folder / "serve"), LEGATO_SQLITE_PATH=str(folder / "legato.sqlite3"))
    started = time.perf_counter()
    with serving(LEGATO, "serve", "--port"):
        return time.perf_counter() - started


def score(path: Path) -> tuple[float, int]:
    """The seconds that it took, and the chunks that it scored."""
    started = time.perf_counter()
    report = json.loads(subprocess.check_output([LEGATO, "score", path, "--json"]))
    return time.perf_counter() - started, sum(run["chunks"] for run in report["runs"])


def main(small: Path, folder: Path) -> int:
    start_s = first_start_s(folder)
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "score")
    score_s, chunks = score(small)
    result, large = json.loads(small.read_bytes()), folder / "large.json"
    repeated = {key: value * (CHUNKS // chunks) for key, value in result.items() if isinstance(value, list)}
    large.write_text(json.dumps(result | repeated))
    large_s, chunks = sorted(score(large) for _ in range(3))[1]
    print(f"First start: {start_s:.1f} s; first `legato score`: {score_s:.1f} s (target {FIRST_RUN_S:g})")
    print(f"`legato score`: {chunks / large_s / 1e6:.2f} million chunks/s (target {CHUNKS_PER_S / 1e6:g})")
    return max(start_s, score_s) > FIRST_RUN_S or chunks / large_s < CHUNKS_PER_S


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1]), Path(scratch)))
