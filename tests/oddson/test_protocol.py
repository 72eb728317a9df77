import asyncio

import pytest

from oddson.protocol import Joining

HEAD = b"HTTP/1.1 200 OK\r\n\r\n"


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
        ([HEAD, b"body", b"more"], None, [HEAD + b"body", b"more"]),
        ([HEAD], None, [HEAD]),
        ([HEAD], "closed", [HEAD]),
        ([HEAD], "lost", []),
        ([HEAD, b"a", b"HTTP/ in a body"], None, [HEAD + b"a", b"HTTP/ in a body"]),
    ],
)
def test_a_head_leaves_with_its_body_and_is_never_kept_back(writes, ending, packets):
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
