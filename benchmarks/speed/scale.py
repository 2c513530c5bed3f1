"""Large jobs, each in a process of its own: wall time and peak resident memory.

Run: python -m benchmarks.speed.scale [JOBS]
"""

import compileall
import math
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import psutil

import mice
from benchmarks.speed.tables import table


def measured(call):
    """The result, its seconds, and the most memory that it took beyond what was in use."""
    process, done = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    done.set()
    return result, seconds, peak - before


def imputer(frame, **options):
    # This pays for the imports, which one core would need too.
    mice.analyze(table(100, 3, 1), "v1 ~ v2", m=2, methods=options.get("methods"), n_jobs=1)
    return partial(mice.impute, frame, seed=1, progress=False, **options)


def large(rows, **options):
    frame = table(rows, 30)
    imp, seconds, memory = measured(imputer(frame, **options))
    filled, size = 8 * len(imp) * frame.isna().sum().sum(), frame.memory_usage().sum()
    print(
        f"{rows:,} x 30, {options}, {imp.iterations} sweeps: {seconds:.1f} s; "
        f"the filled cells and {(memory - filled) / size:.1f} times the frame"
    )
    with tempfile.TemporaryDirectory() as folder:
        sequels = {
            "analyze and pool": lambda: imp.analyze("v0 ~ v1 + v2 + v3 + v4 + v5").pool(),
            "export to Parquet": partial(imp.export, Path(folder, "long.parquet")),
        }
        for name, call in sequels.items() if len(imp) == 20 else ():
            _, seconds, memory = measured(call)
            print(f"  {name}: {seconds:.1f} s; a further {memory / size:.1f} times the frame")


def survey():
    seconds = measured(imputer(table(7_000, 165, 32), m=5, iterations=10))[1]
    print(f"7,000 x 165 with 32 categorical columns, m = 5, 10 sweeps: {seconds:.1f} s")


class Code(str):
    """An option that the timed program itself defines, as a script would."""

    __repr__ = str.__str__


def start_program(shape, options, *n_jobs):
    code = f"from {__spec__.name} import time_runs; time_runs({shape}, {options}, {n_jobs})"
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE)


def seconds_of(program):
    return [float(word) for word in program.communicate()[0].split()]


def lasting(goal, shape, programs, **options):
    """With as many chains as take one core about `goal` seconds on this machine."""
    m = 2
    for _ in range(3):
        timed = start_program(shape, {"m": m, "iterations": 10, **options}, 1)
        m = max(2, math.ceil(m * goal / seconds_of(timed)[0]))
    cores(shape, m, programs, **options)


def cores(shape, m, programs=5, **options):
    """Each repeat is a new program. Two that run at once show the most that the machine allows."""
    start = partial(start_program, shape, {"m": m, "iterations": 10, **options})
    repeats = []
    for _ in range(programs):
        first, alone, later = seconds_of(start("auto", 1, "auto"))
        (one,), (other,) = map(seconds_of, [start(1), start(1)])
        repeats.append((alone, alone / first, alone / later, alone / one + alone / other))
    alone, first, later, most = map(statistics.median, zip(*repeats, strict=True))
    print(
        f"{shape}, m = {m}: {alone:.2f} s on one core; 'auto' is {first:.2f} times as fast in a "
        f"program's first run, and {later:.2f} times in a later one; two programs get {most:.2f}"
    )
    for repeat in repeats:
        print("   ", *(f"{figure:5.2f}" for figure in repeat))


def time_runs(shape, options, n_jobs):
    impute = imputer(table(*shape), **options)
    for n in n_jobs:  # not `measured`, whose watcher would be a third thread on two cores
        start = time.perf_counter()
        impute(n_jobs=n)
        print(time.perf_counter() - start)


def import_time():
    def seconds(code):
        timer = f"import time; t = time.perf_counter(); {code}; print(time.perf_counter() - t)"
        runs = (subprocess.check_output([sys.executable, "-c", timer]) for _ in range(7))
        return statistics.median(map(float, runs))

    for code in ("import pandas", "import mice", "from mice import impute"):
        print(f"{code}: {seconds(code):.2f} s")


_PRODUCT = Code("{'z': lambda d: d.v1 * d.v2}")
# The jobs that vary most get more programs.
JOBS = {
    "import": import_time,
    "cores-tiny": partial(cores, (500, 3), 20),
    "cores-short": partial(lasting, 1, (1_000, 20), 11),
    "cores-short-compatible": partial(lasting, 1.5, (5_000, 10), 11, analysis="v0 ~ v1 * v2"),
    "cores-six-seconds": partial(lasting, 6, (10_000, 20), 15),
    "cores-categorical": partial(lasting, 6, (10_000, 20, 10), 15),
    "cores-derived": partial(lasting, 6, (10_000, 20), 15, derived=_PRODUCT),
    "cores-trees": partial(lasting, 6, (2_000, 10), 15, methods="cart"),
    "cores-twenty-seconds": partial(lasting, 20, (10_000, 20), 5),
    "cores-medium-table": partial(cores, (50_000, 20), 10),
    "cores-long-table": partial(cores, (200_000, 20), 4, 15),
    "cores-long-normal": partial(cores, (400_000, 20), 6, 15, methods="normal"),
    "cores-long-narrow": partial(cores, (1_000_000, 5), 4, 15),
    "cores-one-column": partial(cores, (2_000_000, 20, 0, 19), 20, 15, iterations="auto"),
    "survey": survey,
    "hundred-thousand": partial(large, 100_000, m=20, iterations=10),
    "million-one-core": partial(large, 1_000_000, m=2, iterations=10, n_jobs=1),
    "million": partial(large, 1_000_000, m=20, iterations=10),
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(JOBS)
    compileall.compile_dir(mice.__path__[0], quiet=1)  # as installing does; start-ups are timed
    if len(names) == 1:
        JOBS[names[0]]()
    else:
        for name in names:
            subprocess.run([sys.executable, "-m", __spec__.name, name], check=True)
