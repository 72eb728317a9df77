def notify() -> bool:
    return False
