"""What each command on stored data costs, on a small input and on one ten times as large.

    ./run setup prior sim train && ./run python benchmarks/commands.py [--episodes N] [--seed S]

Each is a whole process, start-up included. The data set is generated anew from the seed: episodes
of 4 to 5 s, with poses at 100 Hz and two 128x96 cameras at 30 Hz. Run it twice after installing,
since the first run compiles.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from audit_speed import TARGET_GROWTH, recorded
from machine import Run, hardware, run

# Each has its arguments, and its episodes as a multiple of those in the data set.
COMMANDS = {
    "info": ("info {data}", 1),
    "audit": ("audit {data}", 1),
    "audit --html": ("audit {data} --html {out}", 1),
    "curate": ("curate {data} --keep {half} --target-h-g lowest --out {out}", 1),
    **{
        f"convert --to {to}": (f"convert {{data}} {{out}} --to {to}", 1)
        for to in ("csv", "bag", "robomimic", "lerobot")
    },
    "prior generate": ("prior generate {out} --episodes {n} --seed {seed}", 2),
    "prior preview": ("prior preview {out}.png --episodes {n} --seed {seed}", 0.5),
    "sim record": ("sim record {out} --episodes {n} --seed {seed}", 0.125),
    "train --steps 1": ("train {data} --out {out} --preset small --init scratch --steps 1", 1),
}


def measure(arguments: str, data: Path, episodes: int, seed: int) -> Run:
    (scratch := data.with_name("scratch")).mkdir()
    values = {"data": data, "out": scratch / "out", "n": episodes, "half": episodes // 2}
    words = [word.format(**values, seed=seed) for word in arguments.split()]
    result = run("-m", "geoentropy_ros", *words)
    shutil.rmtree(scratch)
    return result


def cells(episodes: object, result: Run) -> str:
    return f"{episodes:>10}{result.wall_s:7.1f}{result.cpu_s:7.1f}{result.peak_mib:6.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=8, help="in the small data set")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="the commands whose name holds this")
    options = parser.parse_args()
    print(f"{hardware()}. Growth is of CPU time; the target is at most {TARGET_GROWTH}.")
    print(f"{'':22}{'  episodes wall s  CPU s   MiB' * 2}  growth")
    print(f"{'--help':22}{cells('', run('-m', 'geoentropy_ros', '--help'))}")
    with tempfile.TemporaryDirectory() as folder:
        sets = {
            scale: recorded(
                Path(folder, str(scale)), scale * options.episodes, 100, 96, 128, options.seed
            )
            for scale in (1, 10)
        }
        for name, (arguments, share) in COMMANDS.items():
            if options.only not in name:
                continue
            count = max(1, round(share * options.episodes))
            small, large = (measure(arguments, sets[k], k * count, options.seed) for k in sets)
            row = cells(count, small) + cells(10 * count, large)
            print(f"{name:22}{row}{large.cpu_s / small.cpu_s:7.1f}×", flush=True)


if __name__ == "__main__":
    main()
