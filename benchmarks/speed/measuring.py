"""Measuring time and memory, here and in R, on one thread."""

import os
import statistics
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

from threadpoolctl import threadpool_limits

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "R_RANGER_NUM_THREADS"), "1")


def cpu_seconds(call, at_least=0.0):
    """The median of as many calls as take `at_least` seconds together."""
    seconds = []
    with threadpool_limits(1):
        while not seconds or sum(seconds) < at_least:
            start = time.process_time()
            call()
            seconds.append(time.process_time() - start)
    return statistics.median(seconds)


def peak_megabytes(call):
    """What Python and NumPy allocate. It leaves out Arrow's and LightGBM's own memory."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def run_r(script, frame, *arguments):
    """The numbers that a script in this folder prints. Its first argument is the table's file."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data.csv")
        frame.to_csv(file, index=False)
        command = ["Rscript", Path(__file__).with_name(script), file, *map(str, arguments)]
        output = subprocess.check_output(command, env=os.environ | ONE_THREAD)
    return [float(word) for word in output.split()]
