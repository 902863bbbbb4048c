"""The service under load.

python -m benchmarks.load [callers] [overload] [batch] [websocket] [cores] [cost] [--seconds S]
"""

import argparse
import asyncio
import itertools
import json
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
import uvloop
from benchmarks.callers import PORTRAIT, Caller, prepared, web_photos
from benchmarks.server import Server, pinned, running_server, usable_cores
from websockets.asyncio.client import connect

from facekp import Pipeline
from facekp.pictures import encode_picture, open_picture

#: A run goes round these few photos many times, so that every run does the same mix of work.
PHOTO_COUNT = 10


@dataclass
class Load:
    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    probes: list[float] = field(default_factory=list)
    refused: int = 0
    wrong: int = 0

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


def ms(seconds: Sequence[float], percentile: float) -> str:
    return f"{1e3 * np.percentile(seconds, percentile):.1f}"


def table(title: str, header: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n### {title}\n\n| {header} |\n|{'---|' * (header.count('|') + 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def photo_requests() -> list[bytes]:
    return [prepared("/keypoints", files={"file": each}) for each in web_photos()[:PHOTO_COUNT]]


async def apply_load(server: Server, requests: list[bytes], callers: int, seconds: float) -> Load:
    """Each caller sends its next request on getting an answer, and honours ``Retry-After``.

    New requests stop after ``seconds``, at the end of a round; the clock runs to the last answer.
    """
    load, probe, health = Load(), Caller(server.port), prepared("/healthz", "GET")
    expected = [(await probe.ask(request)).body for request in requests]
    began = time.perf_counter()
    turns = itertools.takewhile(
        lambda turn: turn > 0 or time.perf_counter() < began + seconds,
        itertools.cycle(range(len(requests))),
    )

    async def call() -> None:
        caller = Caller(server.port)
        for turn in turns:
            sent = time.perf_counter()
            answer = await caller.ask(requests[turn])
            if answer.status == 503:
                load.refused += 1
                await asyncio.sleep(1)
            else:
                load.latencies.append(time.perf_counter() - sent)
                load.wrong += answer.status != 200 or answer.body != expected[turn]
                load.seconds = time.perf_counter() - began
        caller.close()

    calling = asyncio.gather(*(call() for _ in range(callers)))
    while not calling.done():
        sent = time.perf_counter()
        load.wrong += (await probe.ask(health)).status != 200
        load.probes.append(time.perf_counter() - sent)
        await asyncio.wait([calling], timeout=0.1)
    calling.result()
    probe.close()
    return load


def load_table(title: str, server: Server, counts: Iterable[int], seconds: float) -> None:
    requests = photo_requests()

    def row(count: int) -> list[object]:
        load = uvloop.run(apply_load(server, requests, count, seconds))
        times = ms(load.latencies, 50), ms(load.latencies, 99), ms(load.probes, 100)
        return [count, f"{load.rate:.1f}", *times, load.refused, load.wrong]

    header = "Callers | Photos/s | p50 ms | p99 ms | Slowest /healthz ms | 503s | Wrong answers"
    table(title, header, map(row, counts))


def callers(seconds: float) -> None:
    with running_server() as server:
        row = [f"{server.ready_seconds:.2f}", f"{server.resident_mb():.0f}"]
        table("Start-up", "Ready after s | Resident MB at rest", [row])
        load_table(f"Web photos on {len(usable_cores())} cores", server, (1, 8, 64, 200), seconds)


def overload(seconds: float) -> None:
    with running_server(FACEKP_MAX_REQUESTS="32") as server:
        load_table("The same with FACEKP_MAX_REQUESTS=32", server, [200], seconds)


def batch(seconds: float) -> None:
    photos = web_photos()[:PHOTO_COUNT] * 3
    request = prepared("/keypoints/batch", files=[("files", photo) for photo in photos])
    with running_server() as server:
        load = uvloop.run(apply_load(server, [request], 1, seconds / 2))
    row = [len(photos), f"{len(photos) * load.rate:.1f}", ms(load.latencies, 50), load.wrong]
    table("Batches from one caller", "Files | Photos/s | p50 ms | Wrong answers", [row])


async def stream(server: Server, frames: list[bytes], seconds: float, fps: int) -> list[object]:
    """Send at ``fps``, or with 0 each frame once the last is answered."""
    sent: list[float] = []
    latencies: list[float] = []
    async with connect(f"ws://127.0.0.1:{server.port}/track", compression=None) as socket:

        async def send() -> None:
            sent.append(time.perf_counter())
            await socket.send(frames[len(sent) % len(frames)])

        async def send_steadily() -> None:
            for number in itertools.count(1):
                await send()
                await asyncio.sleep(sent[0] + number / fps - time.perf_counter())

        sender = asyncio.create_task(send_steadily() if fps else send())
        while not sent or time.perf_counter() < sent[0] + seconds:
            answer = json.loads(await socket.recv())
            if answer.get("faces"):
                latencies.append(time.perf_counter() - sent[answer["frame"]])
            if not fps:
                await send()
        sender.cancel()
    pace = f"{fps} frames/s" if fps else "On each answer"
    return [pace, f"{len(latencies) / seconds:.0f}", ms(latencies, 50), ms(latencies, 99)]


def websocket(seconds: float) -> None:
    wide = cv2.resize(open_picture(PORTRAIT).rgb(), (768, 900)).astype(np.uint8)
    lefts = [*range(0, 120, 2), *range(120, 0, -2)]
    frames = [encode_picture(wide[120:600, left : left + 640]) for left in lefts]
    with running_server() as server:
        rows = (uvloop.run(stream(server, frames, seconds / 2, fps)) for fps in (0, 30, 500))
        table("/track, one panning face at 640×480", "Sender | Results/s | p50 ms | p99 ms", rows)


def cores(seconds: float) -> None:
    rates = []
    for count in (1, 2):
        with running_server(cores=usable_cores()[:count]) as server:
            rates.append(uvloop.run(apply_load(server, photo_requests(), 8, seconds)).rate)
    row = [f"{rates[0]:.1f}", f"{rates[1]:.1f}", f"{rates[1] / rates[0]:.2f}"]
    table("Photos/s with 8 callers", "One core | Two cores | Ratio", [row])


async def compare(server: Server, pipeline: Pipeline, photo: bytes, seconds: float) -> list[str]:
    """Library call and request take turns, so that both meet the machine in the same state."""
    caller, request = Caller(server.port), prepared("/keypoints", files={"file": photo})
    for _ in range(4):
        await caller.ask(request)
    direct, served, library_cpu = [], [], 0.0
    server_cpu, end = server.cpu_seconds(), time.perf_counter() + seconds
    while (began := time.perf_counter()) < end:
        library_cpu -= time.process_time()
        pipeline(photo)
        library_cpu += time.process_time()
        direct.append((between := time.perf_counter()) - began)
        await caller.ask(request)
        served.append(time.perf_counter() - between)
    caller.close()
    extra_cpu = (server.cpu_seconds() - server_cpu - library_cpu) / len(served)
    extra = float(np.median(np.subtract(served, direct)))
    return [ms(direct, 50), ms(served, 50), f"{1e3 * extra:.2f}", f"{1e3 * extra_cpu:.2f}"]


def cost(seconds: float) -> None:
    photos = {
        "Blank 8×8": encode_picture(np.zeros((8, 8, 3), np.uint8)),
        "Portrait 512×600": PORTRAIT.read_bytes(),
        "Web photo": web_photos()[0],
    }
    with pinned(usable_cores()[:1]), running_server() as server:
        pipeline = Pipeline()
        pipeline.warm_up()
        table(
            "The service's own cost, on one core that the caller shares",
            "Picture | Library ms | Round trip ms | Difference ms | Server's extra CPU ms",
            (
                [name, *uvloop.run(compare(server, pipeline, photo, seconds))]
                for name, photo in photos.items()
            ),
        )


PARTS: dict[str, Callable[[float], None]] = {
    part.__name__: part for part in (callers, overload, batch, websocket, cores, cost)
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--seconds", type=float, default=4, help="the length of each run")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"no part {min(unknown)}")
    for name in arguments.parts or PARTS:
        PARTS[name](arguments.seconds)


if __name__ == "__main__":
    main()
