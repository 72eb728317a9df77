from functools import lru_cache

from crawleruseragents import is_crawler

_JUDGED_LENGTH = 400


def is_bot(user_agent: str) -> bool:
    return _is_crawler(user_agent[:_JUDGED_LENGTH])


@lru_cache(maxsize=20_000)
def _is_crawler(user_agent: str) -> bool:
    # The list holds Android's usual HTTP library, which is what most apps' real users send.
    return not user_agent.startswith("okhttp/") and bool(is_crawler(user_agent))
