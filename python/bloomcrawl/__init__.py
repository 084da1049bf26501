"""A web crawler and URL deduplicator.

Settings are keyword arguments with the names of the command's flags, such as `max_pages=100`.
"""

from ._native import BloomFilter, Crawl, Error, SeenSet, crawl, normalize, normalize_many

__all__ = ["BloomFilter", "Crawl", "Error", "SeenSet", "crawl", "normalize", "normalize_many"]
