"""Real Chromium, with a file for a webcam. Pages are watched for errors and outside requests."""

import shutil
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-fake-device-for-media-stream",
]


@pytest.fixture(scope="module")
def browser(hopper, tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    film = tmp_path_factory.mktemp("webcam") / "film.mjpeg"
    with Image.open(hopper) as photo:
        photo.crop((0, 40, 640, 520)).save(film, "JPEG")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        flags = [*FLAGS, f"--use-file-for-fake-video-capture={film}"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """`visit(url, **context_options)` gives a loaded page; `.requested` lists its requests."""
    contexts, faults = [], []

    def open_page(url, *, permissions=("camera", "clipboard-read", "clipboard-write"), **options):
        context = browser.new_context(permissions=permissions, **options)
        contexts.append(context)
        page = context.new_page()
        page.requested = []

        def watch(request):
            page.requested.append(request.url)
            if urlsplit(request.url).netloc not in ("", urlsplit(url).netloc):
                faults.append(f"a request left the server: {request.url}")

        def listen(message):
            # The policy stops such a request before it is made, so only the console tells of it.
            if "Content Security Policy" in message.text:
                faults.append(message.text)

        context.on("request", watch)
        page.on("websocket", watch)
        page.on("console", listen)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(visit, server):
    return visit(server.url)
