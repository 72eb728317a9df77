import base64
import hmac
import time


def code_for(secret, steps_ahead=0):
    """RFC 6238, as an authenticator app works it out."""
    counter = int(time.time()) // 30 + steps_ahead
    mac = hmac.digest(base64.b32decode(secret), counter.to_bytes(8), "sha1")
    start = mac[-1] & 15
    return f"{(int.from_bytes(mac[start : start + 4]) & 0x7FFFFFFF) % 10**6:06}"
