"""Scrapy as a new project has it: it obeys robots.txt, and follows each link on the seed's host."""

import re

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class FollowLinks(CrawlSpider):
    name = "follow-links"

    def __init__(self, seed: str) -> None:
        self.start_urls = [seed]
        self.rules = [Rule(LinkExtractor(allow="^" + re.escape(seed)))]
        super().__init__()
