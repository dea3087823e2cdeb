"""The other side of the tuning benchmark, on an OpenCL spec that lists its candidates.

    peer.py tune SPEC CACHE         tune with Kernel Tuner, and print its winner
    peer.py reference SPEC SECONDS  time every candidate in shuffled rounds, and print relative times
"""

import json
import random
import re
import statistics
import sys
import time
import tomllib
from pathlib import Path

import numpy

mode, spec_path, option = sys.argv[1:]
spec = tomllib.loads(Path(spec_path).read_text())
source = (Path(spec_path).parent / spec["source"]).read_text()
entry = re.search(r"kernel void (\w+)", source)[1]
candidates = [tuple(size) for size in spec["candidates"]]


def argument(described):
    kind = {"f32": numpy.float32, "u32": numpy.uint32}[described["type"]]
    if "value" in described:
        return kind(described["value"])
    if described.get("fill") == "zero":
        return numpy.zeros(described["len"], kind)
    return numpy.random.default_rng(1).random(described["len"]).astype(kind)


arguments = [argument(described) for described in spec["arg"]]


def tune():
    import kernel_tuner

    names = ["block_size_x", "block_size_y"][: len(spec["size"])]
    axes = {name: sorted({size[axis] for size in candidates}) for axis, name in enumerate(names)}
    listed = " or ".join(
        "(" + " and ".join(f"{name} == {length}" for name, length in zip(names, size)) + ")" for size in candidates
    )
    results, _ = kernel_tuner.tune_kernel(
        entry, source, spec["size"], arguments, axes, restrictions=[listed], lang="OpenCL", cache=option, quiet=True
    )
    assert len(results) == len(candidates)
    best = min(results, key=lambda result: result["time"])
    return {"version": kernel_tuner.__version__, "winner": [best[name] for name in names]}


def reference():
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    kernel = cl.Kernel(cl.Program(context, source).build(), entry)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    held = [cl.Buffer(context, flags, hostbuf=data) if data.ndim else data for data in arguments]
    kernel.set_args(*held)
    # In each bundled kernel, the last buffer is the one that is written.
    output = max(index for index, data in enumerate(arguments) if data.ndim)

    def launch(size):
        cl.enqueue_copy(queue, held[output], arguments[output])
        event = cl.enqueue_nd_range_kernel(queue, kernel, spec["size"], size)
        event.wait()
        return event.profile.end - event.profile.start

    for size in candidates:
        launch(size)
    shares = {size: [] for size in candidates}
    end = time.monotonic() + float(option)
    while time.monotonic() < end:
        times = {size: launch(size) for size in random.sample(candidates, len(candidates))}
        # A shared machine's speed drifts by far more than candidates differ, so each time is
        # taken relative to its own round.
        level = statistics.geometric_mean(times.values())
        for size, taken in times.items():
            shares[size].append(taken / level)
    return [{"size": size, "time": statistics.median(relative)} for size, relative in shares.items()]


print(json.dumps({"tune": tune, "reference": reference}[mode]()))
