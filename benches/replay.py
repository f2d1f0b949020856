#!/usr/bin/env python3
"""Time `precedent replay` on 100,000 and on 1,000,000 proposals, over as many answers.

Usage: benches/replay.py [BINARY...]    (default: target/release/precedent)
Several binaries take turns on the same files. BENCH_ROUNDS sets how often each runs.
It needs about 2.5 GB in the temporary folder, and exits 1 if the first binary passes a limit.
"""

import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SIZES = (100_000, 1_000_000)
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))
MOST_SECONDS, MOST_BYTES, MOST_GROWTH = 30, 1.5e9, 12
START = 1_750_000_000


@dataclass(frozen=True, order=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def question(number: int) -> tuple[str, str, str]:
    """Its request id, its key's fields and its width. An even one is a folder, and the next a file in it."""
    folder = number // 2
    path, scope = (f'"case-{folder}","notes"', "exact") if number % 2 else (f'"case-{folder}"', "descendants")
    width = f'[{{"resource":{{"namespace":"files","path":["cases",{path}]}},"actions":["read"],"scope":"{scope}"}}]'
    key = (
        f'"namespaceId":"shop","owner":{{"kind":"human","userId":"owner-{folder % 5000}"}},'
        f'"requester":{{"kind":"agent","agentId":"agent-{folder % 200}"}},'
        f'"purpose":"write the weekly report","capabilities":{width}'
    )
    return "capreq-" + hashlib.sha256(key.encode()).hexdigest(), key, width


def stamp(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(START + seconds))


def generate(folder: Path, size: int) -> None:
    """Each question is asked four times on average, and one answer in twenty is a refusal.

    Two matchers each propose for half of the escalations. The yardstick faces them all.
    """
    chance = random.Random(1)
    approved: dict[int, bool] = {}
    proposed = 0
    with open(folder / "proposals.jsonl", "w") as proposals, open(folder / "resolved.jsonl", "w") as resolved:
        for index in range(size):
            number = chance.randrange(size // 4)
            request_id, key, width = question(number)
            if number in approved and proposed < size:
                parent = number & ~1 if number & ~1 in approved else number
                for matcher, cited in (("same-v1", number), ("folder-v2", parent)):
                    decision = f'true,"capabilities":{width}' if approved[cited] else "false"
                    proposals.write(
                        f'{{"request":{{"id":"{request_id}",{key},"requestedAt":"{stamp(30 * index)}"}},'
                        f'"citedRequestIds":["{question(cited)[0]}"],"proposed":{{"allowed":{decision}}},'
                        f'"marker":{{"matcher":"{matcher}"}}}}\n'
                    )
                proposed += 2
            approved[number] = chance.random() >= 0.05
            outcome = f'"approved","capabilities":{width},"constraints":{{}}' if approved[number] else '"refused"'
            resolved.write(
                f'{{"outcome":{outcome},"requestId":"{request_id}","key":{{{key}}},'
                f'"decidedAt":"{stamp(30 * index + 10)}"}}\n'
            )


def measure(binary: Path, folder: Path, size: int) -> Measurement:
    files = ["proposals.jsonl", "--resolved", "resolved.jsonl", "--html", "report.html"]
    with open(folder / "report.json", "w") as output:
        began = time.perf_counter()
        child = subprocess.Popen(
            [binary, "replay", *files, "--baseline", "same-v1", "--json"], cwd=folder, stdout=output
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
    if status != 0:
        sys.exit("replay failed")
    report = json.loads((folder / "report.json").read_text())
    if (report["proposals"], report["escalations"], report["lostHistory"]) != (size, size, 0):
        sys.exit("replay did not judge the whole input")
    return Measurement(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def main(binaries: list[str]) -> int:
    print("| Proposals and answers | Binary | Median seconds | Range | CPU-seconds | Peak MB |")
    print("|---:|---|---:|---:|---:|---:|")
    medians = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            generate(Path(scratch), size)
            rounds = [[measure(Path(it).resolve(), Path(scratch), size) for it in binaries] for _ in range(ROUNDS)]
        for column, binary in enumerate(binaries):
            runs = sorted(measured[column] for measured in rounds)
            median = medians[binary, size] = runs[ROUNDS // 2]
            print(
                f"| {size:,} | {binary} | {median.seconds:.1f} | {runs[0].seconds:.1f} to {runs[-1].seconds:.1f} "
                f"| {median.cpu_seconds:.1f} | {median.peak_bytes / 1e6:.0f} |"
            )
    small, large = (medians[binaries[0], size] for size in SIZES)
    growth = large.seconds / small.seconds
    met = large.seconds <= MOST_SECONDS and large.peak_bytes <= MOST_BYTES and growth <= MOST_GROWTH
    print(f"\nTen times the input takes {growth:.1f} times as long.")
    print(f"Limits ({MOST_SECONDS} s, {MOST_BYTES / 1e9} GB, {MOST_GROWTH} times): {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["target/release/precedent"]))
