import pickle
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import Serve

import bloomcrawl
from bloomcrawl import BloomFilter, SeenSet


def test_normalize() -> None:
    assert bloomcrawl.normalize("HTTP://A.org/é?b=1&a=2&utm_source=x#top") == "http://a.org/%C3%A9?a=2&b=1"
    assert bloomcrawl.normalize("http://www.a.org/", rules="aggressive") == "https://a.org/"
    assert bloomcrawl.normalize_many(iter(["https://a.org/", "pear", "https://a.org"])) == [
        "https://a.org/",
        None,
        "https://a.org/",
    ]
    with pytest.raises(ValueError, match="not a URL"):
        bloomcrawl.normalize("pear")


def test_a_filter_grows_within_its_rate_and_survives_pickling() -> None:
    grown = BloomFilter(capacity=100, fp_rate=0.01)
    assert (grown.add("pear"), grown.add(b"pear")) == (True, False)
    grown.update(f"in {number}" for number in range(50_000))
    copy = pickle.loads(pickle.dumps(grown))
    assert all(copy.contains_many(f"in {number}" for number in range(50_000)))
    assert sum(f"out {number}" in copy for number in range(50_000)) < 600
    assert (len(copy), copy.nbytes) == (len(grown), grown.nbytes)


def test_bad_arguments_raise(tmp_path: Path) -> None:
    with pytest.raises(ValueError):
        BloomFilter(fp_rate=2)
    with pytest.raises(TypeError, match="one string"):
        BloomFilter().update("pear")
    unchanged = SeenSet()
    with pytest.raises(TypeError, match="str or bytes"):
        unchanged.add_many(["https://a.org/", None])  # type: ignore[list-item]
    assert len(unchanged) == 0
    with pytest.raises(TypeError):
        bloomcrawl.crawl("http://127.0.0.1:1/", exclude=[re.compile("/admin")])
    with pytest.raises(ValueError, match="max-pags"):
        bloomcrawl.crawl("http://127.0.0.1:1/", max_pags=1)
    with pytest.raises(ValueError, match="not a URL"):
        bloomcrawl.crawl(["pear"])
    with SeenSet(tmp_path) as seen, pytest.raises(bloomcrawl.Error):
        SeenSet(tmp_path)
    with pytest.raises(ValueError, match="closed"):
        seen.add("https://a.org/")


def test_a_set_is_exact_among_threads_and_lasts_through_a_kill(tmp_path: Path) -> None:
    urls = [f"https://a.org/{number}" for number in range(40_000)]
    with SeenSet(tmp_path, rules="aggressive") as seen, ThreadPoolExecutor(4) as pool:
        assert sum(map(sum, pool.map(seen.add_many, [urls] * 4))) == len(seen) == len(urls)
        assert seen.forget(urls[0])
    killed = f"import bloomcrawl, os; s = bloomcrawl.SeenSet({str(tmp_path)!r}); s.add('https://b.org/'); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", killed], check=False).returncode == 9
    with SeenSet(tmp_path) as seen:
        assert seen.contains_many([urls[0], "http://www.a.org/1", "https://b.org"]) == [False, True, True]


def chain(target: str, _: bytes) -> tuple[int, str]:
    if not target[1:].isdigit():
        return 404, ""
    return 200, f"<title>Page {target}</title><p>Text of {target}<a href=/{min(int(target[1:]) + 1, 9)}>next</a>"


def test_a_crawl_gives_records_and_resumes(serve: Serve, tmp_path: Path) -> None:
    seed = serve(chain) + "/0"
    first = list(bloomcrawl.crawl(seed, tmp_path, rate=0, max_pages=4, content=True))
    rest = list(bloomcrawl.crawl(dir=tmp_path, max_pages=100))
    assert [page["title"] for page in first + rest] == [f"Page /{number}" for number in range(10)]
    assert len(first) == 4 and "Text of /9" in rest[-1]["content"]
    assert next(bloomcrawl.crawl([seed], rate=0))["url"] == seed


@pytest.mark.parametrize("call", ["list(crawl(URL, timeout='2s'))", "SeenSet().update(itertools.repeat(URL))"])
def test_ctrl_c_is_answered(serve: Serve, call: str) -> None:
    ended = threading.Event()
    url = serve(lambda *_: (200, str(ended.wait(60))))
    program = f"""
import itertools, os, signal, threading
from bloomcrawl import *
URL = {url!r}
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
{call}"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=50, check=False)
    ended.set()
    assert run.returncode == -signal.SIGINT and "KeyboardInterrupt" in run.stderr


def test_the_command_and_the_readme(serve: Serve, tmp_path: Path) -> None:
    command = Path(sys.executable).with_name("bloomcrawl")
    assert "tracking" in subprocess.check_output([command, "demo"], text=True, cwd=tmp_path)
    assert subprocess.run([command, "dedup"], input=b"pear", check=False).returncode == 1
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    assert "new" in subprocess.check_output([sys.executable, "-c", example], text=True, cwd=tmp_path)
