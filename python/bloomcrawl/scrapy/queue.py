"""Requests on disk. One stays there from when it is queued until it has been dealt with."""

import sqlite3
from pathlib import Path

from .. import Error


class Queue:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path, isolation_level=None, timeout=0)
        try:
            self.db.executescript("""
                pragma locking_mode = exclusive;
                pragma journal_mode = wal;
                pragma synchronous = normal;
                create table if not exists requests (id integer primary key, priority, is_taken, request);
                create index if not exists turn on requests (is_taken, priority);
                update requests set is_taken = 0 where is_taken = 1;
            """)
        except sqlite3.Error as error:
            raise Error(f"{path}: {error}; each spider needs a BLOOMCRAWL_DIR of its own") from error
        self.waiting: int = self.db.execute("select count(*) from requests").fetchone()[0]

    def push(self, priority: int, request: bytes) -> int:
        row = self.db.execute("insert into requests values (null, ?, 0, ?)", (priority, request)).lastrowid
        self.waiting += 1
        return row or 0

    def withdraw(self, row: int) -> None:
        self.remove([row])
        self.waiting -= 1

    def take(self) -> tuple[int, bytes] | None:
        """The newest request of the highest priority, which is Scrapy's own order."""
        query = "select id, request from requests where is_taken = 0 order by priority desc, id desc limit 1"
        found: tuple[int, bytes] | None = self.db.execute(query).fetchone()
        if found:
            self.db.execute("update requests set is_taken = 1 where id = ?", found[:1])
            self.waiting -= 1
        return found

    def remove(self, rows: list[int]) -> None:
        self.db.executemany("delete from requests where id = ?", [(row,) for row in rows])

    def close(self) -> None:
        self.db.close()
