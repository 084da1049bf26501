"""A scheduler for Scrapy that loses no request when the spider is killed.

    SCHEDULER = "bloomcrawl.scrapy.Scheduler"

The queue and the seen-set are kept in BLOOMCRAWL_DIR. With BLOOMCRAWL_URL, the set is that of a
`bloomcrawl serve`, which several spiders may share.
"""

from .scheduler import Scheduler

__all__ = ["Scheduler"]
