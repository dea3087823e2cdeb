"""Checks and times the bundled matmul through the selector in the working folder.

It takes a JSON list of sizes, each with the winner of a tuning at that size. For each it prints
the origin of the selector's choice, and the milliseconds of that, of the default, and of that winner.
"""

import json
import runpy
import statistics
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

ROUNDS = 31

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
gemm = runpy.run_path("tuned.py")["gemm"]
source = Path("gemm.cl").read_text()


def launcher(prelude, size, groups, a, b):
    """A function that times one launch, whose result has been compared with NumPy's."""
    kernel = cl.Program(context, prelude + source).build().tiled
    c = np.zeros_like(a)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in (a, b, c)]
    items = [count * length for count, length in zip(groups, size)]

    def launch():
        event = kernel(queue, items, size, *buffers, np.uint32(len(a)))
        event.wait()
        return (event.profile.end - event.profile.start) / 1e6

    launch()
    cl.enqueue_copy(queue, c, buffers[2])
    np.testing.assert_allclose(c, a @ b, rtol=1e-4)
    return launch


def times_at(n, winner):
    a, b = np.random.default_rng(n).random((2, n, n), dtype=np.float32)
    choices = [gemm(name, {"n": n}) for name in (queue.device.name, "another GPU")]
    launches = [launcher(c.prelude(), c.workgroup_size, c.groups, a, b) for c in choices]

    prelude = "".join(f"#define {name} {value}\n" for name, value in winner.items())
    size = (winner["BX"], winner["BY"])
    groups = (n // winner["BX"] // winner["VECTOR"], n // winner["BY"] // winner["ROWS"])
    launches.append(launcher(prelude, size, groups, a, b))
    rounds = [[launch() for launch in launches] for _ in range(ROUNDS)]
    return choices[0].origin, [statistics.median(own) for own in zip(*rounds)]


print(json.dumps([times_at(n, winner) for n, winner in json.loads(sys.argv[1])]))
