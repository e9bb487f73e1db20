"""Runs a fuzz target on its seeds and on what it once found. From tests/: python3 -m fuzz.run --build FOLDER TARGET"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz import seeds

TIMEOUT_SECONDS = 600
TRIALS = {"csv": 2000, "datalog": 2500, "facts": 3000, "sql": 300, "state": 500, "wire": 3000}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TRIALS)
    parser.add_argument("--build", type=Path, required=True, help="a build with the sanitizers")
    parser.add_argument("--seconds", type=int, help="run libFuzzer for so long; the build must have it")
    parser.add_argument("--refuse", metavar="DEPTH", help="refuse an allocation at each stack of so many calls")
    options = parser.parse_args()
    os.environ["ASAN_OPTIONS"] = "handle_abort=1:" + os.environ.get("ASAN_OPTIONS", "")
    build = options.build.resolve()
    target, kept = build / "tests" / "bin" / f"fuzz_{options.target}", build / "fuzz" / options.target
    (kept / "corpus").mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "seeds").mkdir()
        for i, seed in enumerate(getattr(seeds, options.target)(build / "natterjack", folder)):
            (folder / "seeds" / str(i)).write_bytes(seed)
        inputs = sorted((folder / "seeds").iterdir()) + sorted(Path(__file__).parent.glob(f"found/{options.target}-*"))
        if options.seconds:
            limits = [f"-max_total_time={options.seconds}", "-max_len=8192", "-timeout=600"]
            arguments = [*limits, f"-artifact_prefix={kept}/", kept / "corpus", "seeds"]
        elif options.refuse:
            arguments = ["refuse", options.refuse, *inputs]
        else:
            arguments = ["change", str(max(TRIALS[options.target] // len(inputs), 1)), *inputs]
        timeout = None if options.seconds else TIMEOUT_SECONDS
        command = [target, *arguments]
        status = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, timeout=timeout, check=False).returncode
        if status and not options.seconds:
            print("The input is in", shutil.copy(folder / "tried", kept))
        return status


if __name__ == "__main__":
    sys.exit(main())
