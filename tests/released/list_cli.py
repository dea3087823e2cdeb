"""Fills in a release's `json.txt`, `json-on-drivers.txt` and `digests.txt` from its binary.

    python3 tests/released/list_cli.py tests/released/v0_2 path/to/hwid

The commands and specs that those files name stay, and what is claimed of them is written anew.
Never run it on the folder of a release with a later binary: that would hide every break.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "float",
    type(None): "null",
}
# Programs branch on the values of these fields, so their spelling is promised too.
SPELLED = set(
    "accessible api arch better broken device_kind effective_arch from gate_key gpu_count hit "
    "hwid_capture kept key kind memory_bytes memory_class model passed reason source status timer "
    "updated vendor verdict visible written".split()
)
# On real drivers, only these have the same value on every machine and in every run.
SPELLED_ON_DRIVERS = {"from", "hit", "status", "reason"}
# A driver may leave these empty. The listing takes their types from here.
OPTIONAL_ON_DRIVERS = {
    ".detail": "string",
    ".platforms[].devices[].board_name": "string",
    ".platforms[].devices[].pci_address": "string",
    ".platforms[].devices[].unified_memory": "boolean",
    ".platforms[].devices[].uuid": "string",
    ".profile.constraints.subgroup_max_size": "integer",
    ".profile.constraints.subgroup_min_size": "integer",
    ".record.budget_ms": "integer",
}


@contextmanager
def scratch_machine(release, hwid, has_drivers):
    """Yields a folder like the one that the tests make, and a function that runs `hwid` in it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(release / "inputs", folder, dirs_exist_ok=True)
        shutil.copytree("tests/fixtures/formats", folder / "formats")
        (folder / "root/sys/bus/pci/devices").mkdir(parents=True)
        environment = os.environ | {"HWID_CACHE_DIR": str(folder / "cache")}
        if not has_drivers:
            for variable in ("PATH", "VK_ICD_FILENAMES", "OCL_ICD_VENDORS"):
                environment[variable] = str(folder / "none")

        def run(command):
            arguments = [hwid, *command.split(" ")]
            return subprocess.run(arguments, cwd=folder, env=environment, capture_output=True)

        yield folder, run


def gather(value, path, fields):
    fields.setdefault(path or ".", []).append(value)
    if isinstance(value, list):
        for element in value:
            gather(element, f"{path}[]", fields)
    # The keys of a capture's evidence are data, not fields.
    elif isinstance(value, dict) and path != ".evidence":
        for key, member in value.items():
            gather(member, f"{path}.{key}", fields)


def claims(document, has_drivers):
    fields = {}
    gather(document, "", fields)
    for path, values in sorted(fields.items()):
        types = sorted({TYPES[type(value)] for value in values} - {"null"})
        if has_drivers and path in OPTIONAL_ON_DRIVERS:
            yield f"{path}: {OPTIONAL_ON_DRIVERS[path]} or null"
        elif types:
            yield f"{path}: {' or '.join(types)}"
        if path.split(".")[-1] in (SPELLED_ON_DRIVERS if has_drivers else SPELLED):
            spellings = {json.dumps(value) for value in values} - {"null"}
            # Whether a record is provisional depends on how busy the machine was.
            for spelling in sorted(spellings - {'"provisional"'}):
                yield f"{path} = {spelling}"


def list_json(release, hwid, name, has_drivers):
    text, claimed = "", set()
    with scratch_machine(release, hwid, has_drivers) as (_, run):
        for line in (release / name).read_text().splitlines():
            if line.startswith("#"):
                text += f"{line}\n"
            if not line.startswith("$ "):
                continue
            ran = run(line[2:])
            text += f"{line}\nexit {ran.returncode}\n"
            subcommand = line.split(" -")[0].split(" ")[1 : 3 if "cache " in line else 2]
            for claim in claims(json.loads(ran.stdout), has_drivers) if ran.stdout else []:
                # A type is claimed once for each subcommand, and a value every time.
                if " = " in claim or (*subcommand, claim) not in claimed:
                    text += f"{claim}\n"
                claimed.add((*subcommand, claim))
            text += "\n"
    (release / name).write_text(text.rstrip() + "\n")


def list_digests(release, hwid):
    text = ""
    for line in (release / "digests.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            spec = line.split(" ")[0]
            with scratch_machine(release, hwid, has_drivers=True) as (folder, run):
                # These are the files of `write_data` in tests/it/released/digests.rs.
                large = bytes(at % 251 for at in range((2 << 20) + 64))
                (folder / "small.bin").write_bytes(large[:256])
                (folder / "large.bin").write_bytes(large)
                (folder / "large-reversed.bin").write_bytes(large[::-1])
                ran = run(f"tune {spec} --budget 0.2")
                if ran.returncode != 0:
                    sys.exit(ran.stderr.decode())
                [file] = folder.glob("cache/*/v1-*.toml")
                record = tomllib.loads(file.read_text())
            line = f"{spec} {record['key']} {record['checks']}"
        text += f"{line}\n"
    (release / "digests.txt").write_text(text)


if __name__ == "__main__":
    release, hwid = Path(sys.argv[1]), Path(sys.argv[2]).resolve()
    list_json(release, hwid, "json.txt", has_drivers=False)
    list_json(release, hwid, "json-on-drivers.txt", has_drivers=True)
    list_digests(release, hwid)
