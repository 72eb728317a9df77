import asyncio

import pytest

from oddson.protocol import Joining

HEAD = b"HTTP/1.1 200 OK\r\n\r\n"
LARGE = b"x" * 20_000


class Socket:
    def __init__(self):
        self.packets, self.closed = [], False

    def write(self, data):
        assert not self.closed
        self.packets.append(data)

    def close(self):
        self.closed = True

    def is_closing(self):
        return self.closed


@pytest.mark.parametrize(
    ("writes", "ending", "packets"),
    [
        ([HEAD, b"body", b"more"], None, [HEAD + b"bodymore"]),
        ([HEAD], None, [HEAD]),
        ([HEAD], "closed", [HEAD]),
        ([HEAD], "lost", []),
        ([HEAD, LARGE, b"end"], None, [HEAD + LARGE, b"end"]),
        ([HEAD, LARGE], "lost", [HEAD + LARGE]),
    ],
)
def test_small_writes_leave_together_by_the_next_turn_and_large_ones_at_once(
    writes, ending, packets
):
    async def reply():
        joining = Joining(socket)
        for data in writes:
            joining.write(data)
        if ending:
            (joining if ending == "closed" else socket).close()
        await asyncio.sleep(0)

    socket = Socket()
    asyncio.run(reply())
    assert socket.packets == packets
