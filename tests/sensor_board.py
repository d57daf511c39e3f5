"""A sysfs tree whose sensors follow a load: a stand-in for hardware that has them."""

import os
import time
from contextlib import contextmanager
from threading import Event, Thread

IDLE_WATTS, LOAD_WATTS = 4, 14
POLICY = "devices/system/cpu/cpufreq/policy0"
RAPL = {
    "class/powercap/intel-rapl:0/name": "package-0",
    "class/powercap/intel-rapl:0/energy_uj": 0,
    "class/powercap/intel-rapl:0/max_energy_range_uj": 6_000_000,
    # It lies inside the package, and must not be counted twice.
    "class/powercap/intel-rapl:0:0/name": "core",
    "class/powercap/intel-rapl:0:0/energy_uj": 0,
}
HWMON = {
    "class/hwmon/hwmon0/name": "ina226",
    "class/hwmon/hwmon0/update_interval": 35,
    "class/hwmon/hwmon0/power1_input": 0,
}
THERMAL = {
    "class/thermal/thermal_zone0/type": "cpu-thermal",
    "class/thermal/thermal_zone0/temp": 40_000,
    "class/thermal/thermal_zone0/trip_point_0_type": "passive",
    "class/thermal/thermal_zone0/trip_point_0_temp": 80_000,
    "class/thermal/thermal_zone1/type": "battery",
    "class/thermal/thermal_zone1/temp": 99_000,
}
CPUFREQ = {
    f"{POLICY}/related_cpus": " ".join(map(str, range(os.cpu_count()))),
    f"{POLICY}/scaling_cur_freq": 1_200_000,
    f"{POLICY}/scaling_governor": "ondemand",
    f"{POLICY}/scaling_available_governors": "userspace powersave ondemand performance",
}


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(".new").write_text(f"{content}\n")
        path.with_name(".new").replace(path)


def environment(root):
    return os.environ | {"COMPARTBENCH_SYSFS": str(root)}


@contextmanager
def powered(root, busy):
    """Draws LOAD_WATTS while the file `busy` exists. Yields the (Unix time, watts) of each tick."""
    ended, ticks = Event(), []

    def tick():
        joules, last = 0, time.time()
        while not ended.wait(0.002):
            watts, now = LOAD_WATTS if busy.exists() else IDLE_WATTS, time.time()
            joules, last = joules + watts * (now - last), now
            ticks.append((now, watts))
            figures = {
                "class/powercap/intel-rapl:0/energy_uj": round(joules * 1e6) % 6_000_000,
                "class/powercap/intel-rapl:0:0/energy_uj": round(joules * 5e5),
                "class/hwmon/hwmon0/power1_input": watts * 10**6,
            }
            write(root, {name: value for name, value in figures.items() if (root / name).exists()})

    thread = Thread(target=tick)
    thread.start()
    try:
        yield ticks
    finally:
        ended.set()
        thread.join()


def outside_log(path, heading, records, period, reading):
    """A logger's CSV over the whole of each record. `reading(record, seconds)` gives its value, at
    a time since the record's start."""
    rows = [f"time,{heading}"]
    for record in sorted(records, key=lambda each: each.markers["rest"]):
        markers = record.markers
        ahead = markers.get("clock_ahead", markers.get("thermometer_ahead"))
        for moment in range(markers["rest"], markers["launch"] + record.wall, round(period * 1e9)):
            value = reading(record, (moment - markers["start"]) / 1e9)
            rows.append(f"{(moment - ahead) / 1e9:.6f},{value}")
    path.write_text("\n".join(rows), encoding="utf-8")
    return path


def is_loaded(record, seconds):
    return 0 < seconds <= (record.markers["stop"] - record.markers["start"]) / 1e9
