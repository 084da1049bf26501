import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import Serve

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


@pytest.fixture(params=["in process", "through serve"])
def settings(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[list[str]]:
    if request.param == "in process":
        yield []
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, "-m", "bloomcrawl", "serve", "--dir", str(tmp_path / "set"), "--listen", address]
    with subprocess.Popen(command) as service:
        yield ["-s", f"BLOOMCRAWL_URL=http://{address}"]
        service.terminate()


def start(first: str, folder: Path, settings: list[str]) -> "subprocess.Popen[bytes]":
    spider = str(Path(__file__).with_name("spider.py"))
    command = [sys.executable, "-m", "scrapy", "runspider", spider, "-a", f"first={first}", "-o", "items.jsonl"]
    fixed = ["SCHEDULER=bloomcrawl.scrapy.Scheduler", "TELNETCONSOLE_ENABLED=0", "LOG_LEVEL=WARNING", "DOWNLOAD_DELAY=0"]
    return subprocess.Popen([*command, *(f"--set={setting}" for setting in fixed), *settings], cwd=folder)


def items(folder: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in (folder / "items.jsonl").read_text().splitlines()]


def test_five_kills_lose_no_page_of_a_manual(serve: Serve, tmp_path: Path, settings: list[str]) -> None:
    served = []

    def page(target: str, _: bytes) -> tuple[int, str]:
        served.append(target)
        file = MANUAL / (target[1:] or "index.html")
        return (200, file.read_text()) if file.is_file() else (404, "")

    origin = serve(page)
    for count in (1, 127, 400, 700, 1000):
        with start(origin + "/", tmp_path, settings) as spider:
            while len(served) < count and spider.poll() is None:
                time.sleep(0.002)
            spider.kill()
        assert spider.returncode == -9
    assert start(origin + "/", tmp_path, settings).wait(300) == 0
    expected = {f"{origin}/{name}" for name in os.listdir(MANUAL) if name.endswith(".html")} | {origin + "/"}
    assert {item["url"] for item in items(tmp_path)} == expected
    assert len(served) < len(expected) * 1.5


def test_redirects_and_posts_are_deduplicated(serve: Serve, tmp_path: Path, settings: list[str]) -> None:
    def page(target: str, _: bytes) -> tuple[int, str]:
        if target == "/":
            targets = [f"/p?alias={number}" for number in range(5)] + ["/q?utm_source=a", "/r", "/r?gclid=1"]
            links = "".join(f"<a href='{target}'>x</a>" for target in targets)
            return 200, links + "<form name=one></form><form name=two></form><p data-unstorable=/s>"
        moved = {"/p?alias": "/p?id=1", "/q?utm_source": "/q"}.get(target.split("=")[0])
        return (302, moved) if moved else (200, "<a href=/>Home</a>")

    origin = serve(page)
    for _ in range(2):
        assert start(origin + "/", tmp_path, settings).wait(120) == 0
        found = sorted(item["url"].removeprefix(origin) + item["sent"] for item in items(tmp_path))
        assert found == ["/", "/p?id=1", "/postone", "/posttwo", "/q", "/r", "/s"]
