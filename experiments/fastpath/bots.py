from functools import lru_cache

from crawleruseragents import is_crawler

_JUDGED_LENGTH = 400


def is_bot(user_agent: str) -> bool:
    return _is_crawler(user_agent[:_JUDGED_LENGTH])


@lru_cache(maxsize=20_000)
def _is_crawler(user_agent: str) -> bool:
    return bool(is_crawler(user_agent))
