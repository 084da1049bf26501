"""Scores `crawl --content` beside Python's trafilatura, and checks it on the Debian manuals.

Usage: content.py BINARY FOLDER, where FOLDER holds the sets `article-extraction` and `wcxb`.
It needs trafilatura and markdown-it-py. No link leaves the server that it starts.
"""

import gzip
import json
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean

import lxml.html
import trafilatura
from markdown_it import MarkdownIt

MANUALS = {
    "Python": Path("/usr/share/doc/python3/html"),
    "PostgreSQL": Path("/usr/share/doc/postgresql-doc-15/html"),
}
NAVIGATION = re.compile(r"\W*(Prev\b|Up\b|Next\b|Navigation|Table of Contents\W+\w+\W+http|index\W+http|Previous topic)")

Texts = dict[str, str]


def crawl(binary: str, pages: dict[str, bytes], form: str) -> tuple[Texts, float]:
    """Each page's content, and the CPU seconds of the crawl."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = pages.get(self.path[1:])
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}/"
        # --exclude keeps even a page's refresh on this server.
        flags = ["--content", "--rate=0", "--per-host=4", "--max-depth=0", "--proxy=none", "--exclude=^https|^http://[^1]"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        seeds = "\n".join(origin + name for name in pages)
        subprocess.run([binary, "crawl", "--seeds=-", *flags], input=seeds, text=True, cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        server.shutdown()
        lines = subprocess.check_output([binary, "export", f"--content={form}"], cwd=folder).splitlines()
    contents = {record["url"].removeprefix(origin): record["content"] or "" for record in map(json.loads, lines)}
    return contents, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def runs(text: str, length: int) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + length]) for at in range(max(len(words) - length + 1, bool(words))))


def article_f1(truth: Texts, found: Texts) -> float:
    """The F1 of the mean precision and the mean recall, over runs of four words."""
    pairs = [(runs(text, 4), runs(found[name], 4)) for name, text in truth.items()]
    precision = mean((true & got).total() / got.total() for true, got in pairs if got)
    recall = mean((true & got).total() / true.total() for true, got in pairs if true)
    return 2 * precision * recall / (precision + recall)


def wcxb_f1(truth: Texts, found: Texts) -> float:
    """The mean of each page's F1 over its words."""
    pairs = [(runs(text.lower(), 1), runs(found[name].lower(), 1)) for name, text in truth.items()]
    return mean(2 * (true & got).total() / (true + got).total() if true or got else 1 for true, got in pairs)


def race(binary: str, sets: Path) -> None:
    labels = json.loads((sets / "article-extraction/ground-truth.json").read_text())
    articles = {name: label["articleBody"] for name, label in labels.items()}
    files = (sets / "wcxb/ground-truth").iterdir()
    mixed = {file.stem: json.loads(file.read_text())["ground_truth"]["main_content"] or "" for file in files}
    pages = {file.name.removesuffix(".html.gz"): gzip.decompress(file.read_bytes()) for file in sets.glob("*/html/*.gz")}
    ours = crawl(binary, pages, "text")
    start = time.process_time()
    theirs = {name: trafilatura.extract(page, include_comments=False) or "" for name, page in pages.items()}
    for name, (found, seconds) in {"bloomcrawl": ours, "trafilatura": (theirs, time.process_time() - start)}.items():
        scores = f"article F1 {article_f1(articles, found):.3f}, WCXB F1 {wcxb_f1(mixed, found):.3f}"
        print(f"{name}: {scores}, {len(pages) / seconds:.0f} pages a CPU-second")


def check_manual(binary: str, name: str, folder: Path) -> None:
    pages = {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*.html")}
    (contents, seconds), parser = crawl(binary, pages, "markdown"), MarkdownIt()
    blocks, exact = 0, 0
    for path, page in pages.items():
        written = Counter(str(pre.xpath("string()")).strip("\n") for pre in lxml.html.fromstring(page).iter("pre"))
        fenced = Counter(token.content.strip("\n") for token in parser.parse(contents[path]) if token.type == "fence")
        blocks, exact = blocks + written.total(), exact + (written & fenced).total()
    navigation = [path for path in pages if NAVIGATION.match(contents[path])]
    print(f"{name}: {exact} of {blocks} code blocks exact, {len(navigation)} of {len(pages)} pages begin with navigation, {seconds:.1f} s of CPU")


if __name__ == "__main__":
    program = str(Path(sys.argv[1]).resolve())
    race(program, Path(sys.argv[2]))
    for manual in MANUALS.items():
        check_manual(program, *manual)
