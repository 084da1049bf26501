"""A Scrapy dupefilter that asks `bloomcrawl serve`, and a spider that shows it at work.

    bloomcrawl serve --dir seen &
    scrapy runspider examples/scrapy_dupefilter.py -a start=https://example.org/ -o pages.jsonl

In your own project, copy BloomcrawlDupeFilter and set DUPEFILTER_CLASS to it. BLOOMCRAWL_URL names
the service, and the BLOOMCRAWL_TOKEN variable holds its token, if it has one.
"""

import http.client
import os
import time
import uuid
from urllib.parse import urlsplit

import scrapy
from scrapy.dupefilters import BaseDupeFilter
from scrapy.linkextractors import LinkExtractor

PAUSES = (0, 0.1, 1, 2, 4, 8, 15, 30)


class BloomcrawlDupeFilter(BaseDupeFilter):
    """Shares one lasting set of seen URLs among any number of spiders.

    Scrapy asks about one request at a time and waits for the answer, so keep the service near.
    """

    def __init__(self, crawler):
        self.crawler = crawler
        service = urlsplit(crawler.settings.get("BLOOMCRAWL_URL", "http://127.0.0.1:7373"))
        connect = http.client.HTTPSConnection if service.scheme == "https" else http.client.HTTPConnection
        self.connection = connect(service.netloc, timeout=30)
        self.path = service.path.rstrip("/") + "/dedup"
        token = os.environ.get("BLOOMCRAWL_TOKEN", "").strip()
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def request_seen(self, request):
        # A site may redirect to its own spelling of the URL, which has the same key. Scrapy's
        # limit on redirects still ends a loop.
        if request.meta.get("redirect_times") and same_path(request.url, request.meta["redirect_urls"][-1]):
            return False
        if request.method == "GET" and not request.body:
            line = request.url
        else:
            # The service compares a line that is no URL as text.
            line = f"{request.method} {self.crawler.request_fingerprinter.fingerprint(request).hex()}"
        return not self.new_lines(line.encode())

    def new_lines(self, lines):
        # Every try has the same key, so a reply that was lost is given again.
        headers = {**self.headers, "Idempotency-Key": uuid.uuid4().hex}
        for pause in PAUSES:
            time.sleep(pause)
            try:
                self.connection.request("POST", self.path, lines, headers)
                reply = self.connection.getresponse()
                body = reply.read()
            except (OSError, http.client.HTTPException) as error:
                self.connection.close()
                problem = error
                continue
            if reply.status == 200:
                return body
            problem = f"{reply.status} {body.decode(errors='replace').strip()}"
            if reply.status < 500:
                break
        raise RuntimeError(f"bloomcrawl serve did not answer: {problem}")

    def log(self, request, spider):
        self.crawler.stats.inc_value("dupefilter/filtered")

    def close(self, reason):
        self.connection.close()


def same_path(one, other):
    one, other = urlsplit(one), urlsplit(other)
    return (one.scheme, one.netloc.lower(), one.path) == (other.scheme, other.netloc.lower(), other.path)


class SiteSpider(scrapy.Spider):
    """Follows the links within one host."""

    name = "site"
    custom_settings = {
        "DUPEFILTER_CLASS": BloomcrawlDupeFilter,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, start, **arguments):
        super().__init__(**arguments)
        self.first_url = start
        self.links = LinkExtractor(allow_domains=urlsplit(start).netloc)

    async def start(self):
        yield scrapy.Request(self.first_url)

    def parse(self, response):
        yield {"url": response.url}
        if isinstance(response, scrapy.http.HtmlResponse):
            yield from response.follow_all(self.links.extract_links(response))
