"""The other side of the benchmarks of named parameters. Each mode prints JSON.

    params.py space SPEC              build the space with Kernel Tuner, and time that
    params.py tune SPEC SECONDS SEED  tune the bundled matmul with Kernel Tuner's best strategy
    params.py time SPEC WINNERS       time a JSON list of the matmul's parameters in shuffled rounds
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

mode, spec_path, *options = sys.argv[1:]
spec = tomllib.loads(Path(spec_path).read_text())


def space():
    from kernel_tuner.searchspace import Searchspace

    start = time.perf_counter()
    built = Searchspace(spec["params"], spec["restrictions"], max_threads=1 << 30)
    return {"seconds": time.perf_counter() - start, "count": built.size}


def matmul():
    """Its source, the side of its matrices, and its arguments."""
    n = spec["problem"]["n"]
    a, b = numpy.random.default_rng(1).random((2, n * n)).astype(numpy.float32)
    arguments = [a, b, numpy.zeros(n * n, numpy.float32), numpy.uint32(n)]
    return (Path(spec_path).parent / spec["source"]).read_text(), n, arguments


def tune():
    import kernel_tuner

    seconds, seed = map(int, options)
    random.seed(seed)
    numpy.random.seed(seed)
    source, n, arguments = matmul()
    divisors = [list(axis) for axis in zip(spec["workgroup"], spec["per_item"])]
    # Kernel Tuner's restrictions know only the parameters.
    restrictions = [re.sub(r"\bn\b", str(n), each) for each in spec["restrictions"]]
    results, _ = kernel_tuner.tune_kernel(
        spec["entry"], source, (n, n), arguments, spec["params"],
        restrictions=restrictions, block_size_names=spec["workgroup"],
        grid_div_x=divisors[0], grid_div_y=divisors[1], lang="OpenCL", quiet=True,
        strategy="adaptive_tabu_greywolf", strategy_options={"time_limit": seconds, "max_fevals": 1 << 20},
    )
    best = min((result for result in results if "__error__" not in result), key=lambda result: result["time"])
    return {"tried": len(results), "params": {name: int(best[name]) for name in spec["params"]}}


def time_winners():
    import pyopencl as cl

    source, n, arguments = matmul()
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    held = [cl.Buffer(context, flags, hostbuf=data) if data.ndim else data for data in arguments]

    def launcher(params):
        macros = "".join(f"#define {name} {value}\n" for name, value in params)
        kernel = cl.Kernel(cl.Program(context, macros + source).build(), spec["entry"])
        kernel.set_args(*held)
        local = [dict(params)[name] for name in spec["workgroup"]]
        total = [n // dict(params)[name] for name in spec["per_item"]]

        def launch():
            event = cl.enqueue_nd_range_kernel(queue, kernel, total, local)
            event.wait()
            return (event.profile.end - event.profile.start) / 1e6

        return launch

    # Winners that are the same configuration share their samples, so that they tie.
    winners = [tuple(sorted(params.items())) for params in json.loads(options[0])]
    launchers = {params: launcher(params) for params in set(winners)}
    samples = {params: [] for params in launchers}
    for _ in range(500):
        for params in random.sample(list(launchers), len(launchers)):
            samples[params].append(launchers[params]())
    return [statistics.median(samples[params]) for params in winners]


print(json.dumps({"space": space, "tune": tune, "time": time_winners}[mode]()))
