"""Times the package beside its peers: `python python/benches/peers.py URLS.txt`.

It needs `pip install ada-url rbloom abloom`. The list's URLs are only used as strings.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import abloom
import ada_url
import rbloom

import bloomcrawl

BATCH = "bloomcrawl, in a batch"
KEY_COUNTS = (2_000, 2_000_000)
FP_RATE = 0.001
SET_URLS = 20_000_000


def race(title: str, runners: dict[str, Callable[[], Callable[[list[str]], object]]], items: list[str]) -> None:
    """Prints the median of five rounds. A runner sets itself up, and returns the call to time."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    text = "\n".join(items)
    for _ in range(5):
        for name, set_up in runners.items():
            # A string keeps its hash, so each run gets new ones, as a program that reads URLs would.
            run, fresh = set_up(), text.split("\n")
            start = time.perf_counter()
            run(fresh)
            times[name].append(time.perf_counter() - start)
    print(title)
    for name, taken in times.items():
        print(f"  {name:<28}{statistics.median(taken) / len(items) * 1e9:7.0f} ns")


def each(call: Callable[[str], object], items: list[str]) -> None:
    for item in items:
        call(item)


def each_in(container: Any, items: list[str]) -> None:
    for item in items:
        _ = item in container


def race_filters(urls: list[str], count: int) -> None:
    keys, others = ([f"{urls[n % len(urls)]}/{mark}{n}" for n in range(count)] for mark in "ab")
    makers: dict[str, Callable[[], Any]] = {
        # It starts at a twentieth of what it has to hold. The peers cannot grow, and are told the size.
        "bloomcrawl": lambda: bloomcrawl.BloomFilter(capacity=count // 20, fp_rate=FP_RATE),
        "rbloom": lambda: rbloom.Bloom(count, FP_RATE),
        "abloom": lambda: abloom.BloomFilter(count, FP_RATE),
    }

    def adding(name: str) -> Callable[[list[str]], object]:
        return partial(each, makers[name]().add)

    def filled(name: str) -> Any:
        bloom = makers[name]()
        bloom.update(keys)
        return bloom

    def asking(name: str) -> Callable[[list[str]], object]:
        return partial(each_in, filled(name))

    race(f"add, {count:,} keys", {**{name: partial(adding, name) for name in makers}, BATCH: lambda: makers["bloomcrawl"]().update}, keys)
    race(
        "in, with half of the keys present",
        {**{name: partial(asking, name) for name in makers}, BATCH: lambda: filled("bloomcrawl").contains_many},
        keys[::2] + others[::2],
    )


def measure_set(make: str, path: str) -> None:
    program = f"""
import bloomcrawl, time
urls, start, seen = open({path!r}).read().split(), time.perf_counter(), {make}
seen.update(f"{{urls[n % len(urls)]}}/{{n}}" for n in range({SET_URLS}))
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(f"{{len(seen):,}} URLs, {{peak * 1024 / 1e6:,.0f}} MB, {{time.perf_counter() - start:.1f}} s")"""
    with tempfile.TemporaryDirectory() as folder:
        print(f"{make}: {subprocess.check_output([sys.executable, '-c', program], text=True, cwd=folder)}", end="")


def main() -> None:
    path = Path(sys.argv[1]).resolve()
    lines = path.read_text().split()
    urls = [url for url, key in zip(lines, bloomcrawl.normalize_many(lines)) if key and ada_url.check_url(url)]
    race(
        "normalize",
        {
            "bloomcrawl": lambda: partial(each, bloomcrawl.normalize),
            "ada-url": lambda: partial(each, ada_url.normalize_url),
            BATCH: lambda: bloomcrawl.normalize_many,
        },
        urls,
    )
    for count in KEY_COUNTS:
        race_filters(urls, count)
    for make in ("bloomcrawl.SeenSet('seen')", "set()"):
        measure_set(make, str(path))


if __name__ == "__main__":
    main()
