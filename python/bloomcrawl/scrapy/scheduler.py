"""A request is stored before the set has it, and removed only after its items and links are safe."""

import logging
import pickle
from collections.abc import Callable
from pathlib import Path

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.request import RequestFingerprinter, request_from_dict

from .. import Error, SeenSet
from .queue import Queue
from .service import Service

logger = logging.getLogger(__name__)


class Scheduler(BaseScheduler):
    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        # The requests that the engine has, each with its row. One that cannot be stored has none.
        self.taken: dict[Request, int | None] = {}
        self.unstorable: list[Request] = []
        self.unstorable_seen: set[str] = set()
        self.finished: list[int] = []
        self.failure: Exception | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "Scheduler":
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        settings = self.crawler.settings
        folder = Path(settings.get("BLOOMCRAWL_DIR") or settings.get("JOBDIR") or Path("bloomcrawl-state", spider.name))
        # A request may carry a login.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.spider = spider
        self.queue = Queue(folder / "queue.sqlite")
        url = settings.get("BLOOMCRAWL_URL")
        self.seen = Service(url) if url else SeenSet(folder / "seen")
        logger.info("%d requests are waiting in %s", self.queue.waiting, folder)

    def close(self, reason: str) -> None:
        # A spider that is made to stop abandons its downloads.
        if reason == "finished" and not self.failure:
            self.settle()
        self.queue.close()
        self.seen.close()

    def __len__(self) -> int:
        return self.queue.waiting + len(self.unstorable)

    def has_pending_requests(self) -> bool:
        return len(self) > 0

    def enqueue_request(self, request: Request) -> bool:
        is_exempt = request.meta.pop("skip_dupefilter_once", False) or request.dont_filter
        keys = self.keys_of(request)
        # A site may redirect to its own spelling of a URL, so only the fingerprint speaks for a target.
        deciding = slice(-1 if request.meta.get("redirect_urls") else 0, None)
        if not is_exempt and (keys[-1] in self.unstorable_seen or any(self.ask(self.seen.contains_many, keys[deciding]))):
            return self.count("dupefilter/filtered", False)
        try:
            stored = pickle.dumps(request.to_dict(spider=self.spider))
        except (ValueError, TypeError, AttributeError, pickle.PicklingError):
            if not is_exempt:
                self.unstorable_seen.add(keys[-1])
            self.unstorable.append(request)
            return self.count("scheduler/unserializable", True)
        row = self.queue.push(request.priority, stored)
        if not is_exempt and not all(self.ask(self.seen.add_many, keys)[deciding]):
            self.queue.withdraw(row)
            return self.count("dupefilter/filtered", False)
        return self.count("scheduler/enqueued", True)

    def next_request(self) -> Request | None:
        if self.failure:
            return None
        self.settle()
        if self.unstorable:
            row, request = None, self.unstorable.pop()
        elif found := self.queue.take():
            row, request = found[0], request_from_dict(pickle.loads(found[1]), spider=self.spider)
        else:
            return None
        self.taken[request] = row
        self.count("scheduler/dequeued", True)
        return request

    def keys_of(self, request: Request) -> list[str]:
        """The URL of a plain GET, and then Scrapy's fingerprint, which the set compares as text."""
        fingerprinter = self.crawler.request_fingerprinter
        assert fingerprinter
        fingerprint = fingerprinter.fingerprint(request).hex()
        # A project's own fingerprinter may tell two requests for one URL apart.
        is_plain = request.method == "GET" and not request.body and type(fingerprinter) is RequestFingerprinter
        return [request.url, fingerprint] if is_plain else [fingerprint]

    def ask(self, call: Callable[[list[str]], list[bool]], keys: list[str]) -> list[bool]:
        """After a failure nothing more is taken or removed, so the next run repeats the pages at hand."""
        if self.failure:
            raise self.failure
        try:
            return call(keys)
        except (Error, OSError) as error:
            self.failure = error
            assert self.crawler.engine
            deferred_from_coro(self.crawler.engine.close_spider_async(reason="seen-set failed"))
            raise

    def count(self, name: str, answer: bool) -> bool:
        assert self.crawler.stats
        self.crawler.stats.inc_value(name)
        return answer

    def settle(self) -> None:
        """Removes the requests that the engine has finished with."""
        assert self.crawler.engine and self.crawler.extensions
        # No signal tells that all of a callback's output has been handled.
        slot = self.crawler.engine._slot
        for request in [request for request in self.taken if slot and request not in slot.inprogress]:
            if (row := self.taken.pop(request)) is not None:
                self.finished.append(row)
        # A request that cannot be stored is found again only through the page that made it.
        if not self.finished or self.unstorable or None in self.taken.values():
            return
        for extension in self.crawler.extensions.middlewares:
            for feed in extension.slots if isinstance(extension, FeedExporter) else []:
                if feed.file and not feed.file.closed:
                    feed.file.flush()
        self.queue.remove(self.finished)
        self.finished.clear()
