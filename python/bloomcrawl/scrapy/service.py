"""The seen-set of a `bloomcrawl serve`, with the calls of a local one."""

import http.client
import os
import time
import uuid
from urllib.parse import urlsplit

from .. import Error

PAUSES = (0, 0.1, 1, 2, 4, 8, 15, 30)


class Service:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        self.connection = connect(parts.netloc, timeout=30)
        self.path = parts.path.rstrip("/")
        token = os.environ.get("BLOOMCRAWL_TOKEN", "").strip()
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def add_many(self, lines: list[str]) -> list[bool]:
        return self.ask("/dedup", lines)

    def contains_many(self, lines: list[str]) -> list[bool]:
        return self.ask("/lookup", lines)

    def close(self) -> None:
        self.connection.close()

    def ask(self, path: str, lines: list[str]) -> list[bool]:
        # Every try has the same key, so a reply that was lost is given again.
        headers = {**self.headers, "Idempotency-Key": uuid.uuid4().hex}
        problem = ""
        for pause in PAUSES:
            time.sleep(pause)
            try:
                self.connection.request("POST", self.path + path, "\n".join(lines).encode(), headers)
                reply = self.connection.getresponse()
                body = reply.read().decode(errors="replace")
            except (OSError, http.client.HTTPException) as error:
                self.connection.close()
                problem = str(error)
                continue
            if reply.status == 200:
                return [line in body.split("\n") for line in lines]
            problem = f"{reply.status} {body.strip()}"
            if reply.status < 500:
                break
        raise Error(f"bloomcrawl serve did not answer: {problem}")
