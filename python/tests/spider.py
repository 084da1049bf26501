"""Follows the links within one host, and submits its forms twice."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import scrapy
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor


class SiteSpider(scrapy.Spider):
    name = "site"
    first: str

    async def start(self) -> AsyncIterator[scrapy.Request]:
        yield scrapy.Request(self.first)

    def parse(self, response: Response, **_: Any) -> Iterator[Any]:
        assert isinstance(response, HtmlResponse) and response.request
        yield {"url": response.url, "sent": response.request.body.decode()}
        yield from response.follow_all(LinkExtractor(allow_domains=urlsplit(self.first).netloc).extract_links(response))
        for body in response.css("form::attr(name)").getall() * 2:
            yield response.follow("/post", method="POST", body=body)
        for target in response.css("[data-unstorable]::attr(data-unstorable)").getall() * 2:
            yield response.follow(target, callback=partial(self.parse))
