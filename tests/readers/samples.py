"""A small file for each reader, and a function that reads such a file into a comparable value."""

import json
import shutil
from datetime import datetime
from typing import NamedTuple

from compartbench.access.profile_file import read_profile
from compartbench.assessment import advisories
from compartbench.building.seccomp_json.compiling import compile_profile
from compartbench.experiments.kinds import load_experiment
from compartbench.interfaces.description import read_description
from compartbench.interfaces.notes import read_notes
from compartbench.mechanisms.model import load_mechanism
from compartbench.paper.layout import load_layout
from compartbench.results.importers.assemble import import_files
from compartbench.results.importers.files import sources_of
from compartbench.results.kdump import read_kdump
from compartbench.sensors.meter import read_meter_log
from compartbench.sensors.thermometer import read_thermometer_log
from compartbench.study.model import load_study


class Sample(NamedTuple):
    ending: str
    read: object
    text: str


def _imported(path, label=""):
    out = path.parent / "imported"
    shutil.rmtree(out, ignore_errors=True)
    import_files(out, sources_of([f"{label}{path}"], []))
    return (out / "samples.jsonl").read_text()


def _experiment(path):
    (path.parent / "main.c").touch()
    return load_experiment(str(path))


def _advisories(path):
    counted, excluded = advisories.read(path)
    return counted, [each.id for each in excluded]


def _log(read, heading):
    began = datetime(2025, 3, 24, 10).timestamp()
    rows = "".join(f"2025-03-24 10:00:0{second},{second}.25\n" for second in range(3))
    return Sample(
        "csv", lambda path: repr(read(path, (began, began + 2))), f"time,{heading}\n{rows}"
    )


def _morello(text):
    return Sample("csv", lambda path: _imported(path, "out="), text)


STUDY = """mechanisms = ["native", "seccomp"]
budget = "1m30s"
margin = "3%"
experiments = [{ name = "memory", params = { size = ["4KiB", 64] }, without = "seccomp" }]
[access]
network = false
ports = [80]
[error_table]
classes = [{ name = "Heap", short = "H", probes = "heap-overflow" }]
advisories = [{ name = "app", total = 3, within_reach = [{ cwe = [787], count = 2 }] }]
published = [{ name = "X", source = "a book", stops = { Heap = "yes" }, shares = { app = 50 } }]
"""
MECHANISM = """extends = "native"
systems = "Linux"
typical_start = "2ms"
settings.depth = { default = 3, least = 1 }
[tools]
unshare = "unshare"
[build]
flags = ["-DDEPTH={depth}"]
[launch]
prefix = ["{unshare}", { unless = "network", args = ["--net"] }]
[proof]
see = [{ what = "link:/proc/self/ns/user", matches = "^user:", differs = true }]
"""
EXPERIMENT = """params.size = { type = "size", default = ["1KiB", 16], most = "1MiB" }
metrics.copy = { unit = "ns", moves = "size", headline = true }
metrics.speed = { unit = "B/s", better = "higher", rate_of = "copy" }
[libraries.m]
system = true
functions = ["f64 sin(f64)", "void fill(out, u32)"]
"""
PROFILE = 'read = ["in", "~/rc"]\nnetwork = true\nports = [8080]\ncalls = ["read", "write"]\n'
DESCRIPTION = """library = "libx.so.1"
timeout = "5s"
[data]
table = "constant"
[structs]
pair = "a: u32, b: u64"
[functions]
sum = "(data: reads(u8, size), size: u32) -> i32 else -1"
get = "(into: writes(pair))"
"""
NOTES = 'stateless = true\n[values]\n"f.data" = "reads(u8, size)"\n"*.else" = -1\n'
LAYOUT = """title = "A paper"
credit = "a draft"
[configurations]
plain = { mechanisms = "native" }
[[items]]
name = "Table 1"
caption = "Launches"
take = { experiment = "startup", metric = "launch", unit = "ms" }
rows = [{ configuration = "plain" }]
columns = [{ title = "Launch" }]
published.plain = ["1,900.5 ± 40"]
"""
RULES = [
    {"names": ["read"], "action": "SCMP_ACT_ALLOW", "includes": {"minKernel": "4.8"}},
    {
        "names": ["socket"],
        "action": "SCMP_ACT_ERRNO",
        "errnoRet": 38,
        "args": [{"index": 0, "value": 1, "op": "SCMP_CMP_NE"}],
    },
]
SECCOMP = {"defaultAction": "SCMP_ACT_KILL", "architectures": ["SCMP_ARCH_X86_64"]}
HYPERFINE = [
    {"command": f"sort -{n}", "times": [0.25, 0.5], "exit_codes": [0, 0], "parameters": {"n": n}}
    for n in "12"
]
RAW = """round,experiment,params,mechanism,role,metric,value,unit
1,call,{},native,baseline,time,7.5,ns
1,call,{},wall,,time,9.25,ns
"""
KDUMP = """812 app USER RTLD: c18n: /app -> libw.so at [7] work (1f)
812 app USER RTLD: c18n: enter libc.so.7 at malloc (0x40)
812 app USER RTLD: c18n: /app <- libw.so at [7] work (1f)
"""

SAMPLES = {
    "study": Sample("toml", lambda path: load_study(str(path)), STUDY),
    "mechanism": Sample("toml", lambda path: load_mechanism(str(path)), MECHANISM),
    "experiment": Sample("toml", _experiment, EXPERIMENT),
    "profile": Sample("toml", read_profile, PROFILE),
    "description": Sample("toml", lambda path: repr(read_description(path)), DESCRIPTION),
    "notes": Sample("toml", read_notes, NOTES),
    "layout": Sample("toml", load_layout, LAYOUT),
    "seccomp": Sample(
        "json",
        lambda path: compile_profile(path, "x86_64", "6.1.0"),
        json.dumps(SECCOMP | {"syscalls": RULES}, indent=1),
    ),
    "hyperfine": Sample("json", _imported, json.dumps({"results": HYPERFINE}, indent=1)),
    "kdump": Sample("txt", lambda path: read_kdump([path]).calls, KDUMP),
    "raw": Sample("csv", _imported, RAW),
    "advisories": Sample(
        "csv",
        _advisories,
        "id,threat,cwe,memory_safety\nA-1,rce,787 122,mitigated\nA-2,dos,,none\nA-3,dos,,\n",
    ),
    "meter": _log(read_meter_log, "Power (W)"),
    "thermometer": _log(read_thermometer_log, "Chip (°C)"),
    "morello-cpu": _morello("TrialNum,Operation,CPU Time (ms)\n1,math,40.5\n2,math,41.25\n"),
    "morello-memory": _morello(
        "Block Size (MB),Trial Num,Allocation Time (ms),Write Time (ms)\n"
        "1,1,0.05,2.5\n1,2,0.5,2.25\n"
    ),
    "morello-capacity": _morello(
        "Number of Processes,Memory Used (MB),Time Elapsed (ms)\n1,16.5,5.25\n2,19.5,11.5\n"
    ),
}
