"""The first process of the cluster's namespaces. When it ends, the kernel ends all the others.

It relays ./door, a Unix socket, to port 8000 inside. It also plays the HTTP proxy on port
3128, and writes the first line of whatever is sent there to ./outside.log.
"""

import asyncio
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path


async def copy(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def relay(outer_reader, outer_writer):
    with closing(outer_writer), suppress(OSError):
        reader, writer = await asyncio.open_connection("127.0.0.1", 8000)
        await asyncio.gather(copy(outer_reader, writer), copy(reader, outer_writer))


async def main():
    with Path("outside.log").open("wb", buffering=0) as log:

        async def record(reader, writer):
            with closing(writer):
                log.write(await reader.readline())

        async with (
            await asyncio.start_server(record, "127.0.0.1", 3128),
            await asyncio.start_unix_server(relay, "door"),
        ):
            print("open", flush=True)
            await asyncio.to_thread(sys.stdin.read)  # until the tests end, however they end


subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Reap the daemons that are handed to process 1.
asyncio.run(main())
