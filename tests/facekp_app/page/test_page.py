import base64
import io
import json
import os
import subprocess

import av
import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from facekp.geometry import nme
from facekp.pose import rotation_matrices

pytestmark = pytest.mark.browser

KEY = "open-sesame/+?>>"
POINT_COLOUR = (0x5D, 0xFF, 0xD6)


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def pick(page, file, faces="1 face"):
    page.set_input_files("#photo-file", file)
    expect(page.locator("#status")).to_contain_text(faces)


def give(page, event, *paths):
    """Drop or paste files, as the browser would report it."""
    files = [[path.name, base64.b64encode(path.read_bytes()).decode()] for path in paths]
    page.evaluate(
        """([type, files]) => {
            const data = new DataTransfer();
            for (const [name, text] of files) {
                const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
                data.items.add(new File([bytes], name));
            }
            const options = { dataTransfer: data, clipboardData: data, bubbles: true };
            const Kind = type === "drop" ? DragEvent : ClipboardEvent;
            document.body.dispatchEvent(new Kind(type, options));
        }""",
        [event, files],
    )


def copied(page, button):
    page.evaluate("document.getElementById('copied').textContent = ''")
    page.get_by_role("button", name=button).click()
    expect(page.locator("#copied")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def copied_points(page):
    return np.array([face["keypoints"] for face in json.loads(copied(page, "Copy JSON"))["faces"]])


def canvas(page):
    url = page.evaluate("document.getElementById('canvas').toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))), int)[..., :3]


def share_marked(page, points, size):
    """The share of points ``(k, 2)`` of a picture of that size that have a dot on the canvas."""
    pixels = canvas(page)
    room = np.array(pixels.shape[1::-1])
    x, y = (room / 2 + (points - (np.array(size) - 1) / 2) * (room / size).min()).astype(int).T
    return (abs(pixels[y, x] - POINT_COLOUR).max(axis=1) < 40).mean()


def switch(page, mode):
    page.get_by_role("radio", name=mode).check()


def test_a_picked_photo_shows_the_service_answer_over_it(page, server, hopper):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a photo").click()
    chooser.value.set_files(hopper)
    expect(page.locator("#status")).to_contain_text("1 face in grace_hopper.jpg")
    answer = httpx.post(f"{server.url}/keypoints", content=hopper.read_bytes(), timeout=60).json()
    assert json.loads(copied(page, "Copy JSON")) == answer
    assert share_marked(page, np.array(answer["faces"][0]["keypoints"]), (512, 600)) == 1

    for layer in page.locator("#layers input").all():
        before = canvas(page)
        layer.click()
        assert (canvas(page) != before).any(), layer.get_attribute("name")


def test_the_drawn_axes_follow_the_library_pose_convention(page):
    drawn = page.evaluate(
        "pose => import('./static/scripts/overlay.js').then((overlay) => overlay.headAxes(pose))",
        {"yaw": 35, "pitch": -20, "roll": 50},
    )
    rotation = rotation_matrices(np.array([[35.0, -20, 50]]))[0]
    sideways_up_forward = np.diag([1, -1, -1])
    np.testing.assert_allclose(drawn, (rotation @ sideways_up_forward)[:2].T, atol=1e-6)


def test_dropped_and_pasted_photos_replace_each_other(page, pipeline, group_photo, astronaut):
    give(page, "drop", group_photo)
    expect(page.locator("#faces li")).to_have_count(len(pipeline(group_photo)))
    page.get_by_text("Search options").click()
    page.get_by_label("Most faces").fill("2")
    page.keyboard.press("Tab")
    expect(page.locator("#faces li")).to_have_count(2)
    expect(page.locator("#curl")).to_contain_text("?max_faces=2")
    give(page, "paste", astronaut)
    expect(page.locator("#status")).to_contain_text("1 face in astronaut.jpg")


def test_a_photo_turned_by_exif_is_shown_upright_under_its_points(page, hopper):
    pick(page, hopper)
    upright, points = canvas(page), copied_points(page)[0]
    responses = []
    page.on("response", lambda response: responses.append(response))
    # Chromium turns the first itself, ignores the second's EXIF and cannot read the third.
    for suffix, orientation, stored in [
        ("jpeg", 6, Image.Transpose.ROTATE_90),
        ("webp", 3, Image.Transpose.ROTATE_180),
        ("tiff", 8, Image.Transpose.ROTATE_270),
    ]:
        content, exif = io.BytesIO(), Image.Exif()
        exif[0x0112] = orientation
        with Image.open(hopper) as photo:
            photo.transpose(stored).save(content, suffix, exif=exif)
        pick(page, upload(f"turned.{suffix}", content.getvalue()), f"1 face in turned.{suffix}")
        found = copied_points(page)[0]
        assert nme(found, points) < 1.5
        assert share_marked(page, found, (512, 600)) == 1
        assert abs(canvas(page) - upright).mean() < 4
    assert [r.headers["x-face-count"] for r in responses if "/overlay?" in r.url] == ["0", "0"]


def test_problems_are_shown_plainly_and_clear_the_last_result(page, server, hopper):
    pick(page, hopper)
    page.set_input_files("#photo-file", upload("notes.jpg", b"not a picture"))
    detail = httpx.post(f"{server.url}/keypoints", content=b"not a picture", timeout=60).json()[
        "detail"
    ]
    expect(page.get_by_role("alert")).to_have_text(f"notes.jpg: {detail}")
    expect(page.get_by_role("button", name="Copy JSON")).to_be_disabled()
    assert not canvas(page).any()

    blank = io.BytesIO()
    Image.new("RGB", (80, 60), "teal").save(blank, "PNG")
    pick(page, upload("wall.png", blank.getvalue()), "No faces")
    expect(page.locator("#problem")).to_be_empty()

    page.context.set_offline(True)
    page.set_input_files("#photo-file", hopper)
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")


def test_a_slow_answer_never_replaces_a_later_one(page, group_photo, hopper):
    held = []
    page.route("**/keypoints", lambda route: held.append(route), times=1)
    with page.expect_request("**/keypoints"):
        page.set_input_files("#photo-file", group_photo)
    with page.expect_event("requestfailed"):
        pick(page, hopper)
    held[0].continue_()
    expect(page.locator("#faces li")).to_have_count(1)
    expect(page.locator("#problem")).to_be_empty()


def test_file_names_stay_text_on_the_page_and_in_the_curl_command(page, hopper, tmp_path):
    names = [
        "<img src=x onerror=alert(1)>.jpg",
        'it\'s $(touch a) `touch b`; "c",d;type=e ü!.jpg',
        "-",
        "a\x1b[0m\nb.jpg",
    ]
    for name in names:
        (tmp_path / name).write_bytes(hopper.read_bytes())
        pick(page, upload(name, hopper.read_bytes()), f"1 face in {name}")
        assert page.locator("main img[src=x]").count() == 0
        command = copied(page, "Copy curl")
        assert "\x1b" not in command
        done = subprocess.run(
            ["bash", "-c", command], cwd=tmp_path, capture_output=True, check=True
        )
        assert json.loads(done.stdout) == json.loads(copied(page, "Copy JSON"))
    assert {path.name for path in tmp_path.iterdir()} == set(names)


def test_the_page_works_by_keyboard_alone(page):
    def tab_to(name):
        target = page.get_by_role("button", name=name)
        for _ in range(20):
            page.keyboard.press("Tab")
            if target.evaluate("element => element.matches(':focus-visible')"):
                return target
        pytest.fail(f"Tab never reaches {name}")

    tab_to("Try a sample")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("1 face")
    whole, face = canvas(page), tab_to("Face 1")
    page.keyboard.press("Space")
    expect(face).to_have_attribute("aria-pressed", "true")
    assert abs(canvas(page) - whole).mean() > 10
    page.get_by_role("radio", name="Photo").focus()
    page.keyboard.press("ArrowRight")
    tab_to("Start the webcam")


def test_nothing_overflows_a_small_phone_in_the_dark(visit, server, hopper):
    phone = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
    page = visit(server.url, color_scheme="dark", **phone)
    pick(page, upload("long" * 40 + ".jpg", hopper.read_bytes()))
    for summary in page.locator("summary").all():
        summary.tap()
    for mode in ("Photo", "Webcam", "Morph"):
        switch(page, mode)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert Image.open(io.BytesIO(page.screenshot())).convert("L").getpixel((2, 2)) < 40


def test_the_webcam_is_tracked_and_released_on_leaving(page, pipeline, hopper):
    page.evaluate(
        """() => {
            const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
            navigator.mediaDevices.getUserMedia = async (w) => (window.camera = await open(w));
        }"""
    )
    switch(page, "Webcam")
    with page.expect_websocket() as opened:
        page.get_by_role("button", name="Start the webcam").click()
    expect(page.locator("#rate")).to_contain_text("frames/s")
    body = json.loads(copied(page, "Copy JSON"))
    [face] = body["faces"]
    assert body["frame"] > 0
    expect(page.locator("#faces")).to_contain_text(f"Face {face['track_id']}")
    points = np.array(face["keypoints"])
    assert nme(points, pipeline(hopper).keypoints[0] - (0, 40)) < 3
    assert share_marked(page, points * (-1, 1) + (639, 0), (640, 480)) > 0.9  # as in a mirror

    with opened.value.expect_event("close"):
        switch(page, "Photo")
    assert page.evaluate("camera.active") is False


def test_a_refused_camera_is_explained(visit, server):
    page = visit(server.url, permissions=[])
    switch(page, "Webcam")
    page.get_by_role("button", name="Start the webcam").click()
    expect(page.get_by_role("alert")).to_contain_text("may not use the camera")
    expect(page.get_by_role("button", name="Start the webcam")).to_be_visible()


def test_a_lost_connection_stops_the_webcam_and_says_so(page):
    page.route_web_socket("**/track*", lambda socket: socket.on_message(lambda _: socket.close()))
    page.reload()
    switch(page, "Webcam")
    page.get_by_role("button", name="Start the webcam").click()
    expect(page.get_by_role("alert")).to_contain_text("connection to the server closed")
    expect(page.get_by_role("button", name="Start the webcam")).to_be_visible()


def test_two_photos_morph_into_a_video_that_plays_and_downloads(page, tmp_path):
    switch(page, "Morph")
    page.get_by_label("Frames").fill("5")
    page.get_by_role("button", name="Try two samples").click()
    expect(page.locator("#morph-result video")).to_have_js_property("videoWidth", 512)
    expect(page.locator("#morph-result video")).to_have_js_property("paused", False)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with av.open(download.value.path()) as video:
        assert len(list(video.decode(video=0))) == 5

    page.get_by_label("Format").select_option("gif")
    page.get_by_role("button", name="Morph").click()
    expect(page.locator("#morph-result img")).to_have_js_property("naturalWidth", 512)

    Image.new("RGB", (80, 60), "teal").save(tmp_path / "<b>wall.png")
    give(page, "drop", tmp_path / "<b>wall.png")
    expect(page.get_by_role("alert")).to_contain_text("<b>wall.png")
    expect(page.get_by_role("link", name="Download")).to_be_hidden()


@pytest.fixture(scope="module")
def guarded(start_server):
    with start_server(FACEKP_API_KEY=KEY, FACEKP_MAX_BYTES=100_000) as server:
        yield server


def test_the_api_key_opens_photos_and_the_webcam_and_is_never_shown(
    visit, guarded, hopper, astronaut
):
    page = visit(guarded.url)
    page.set_input_files("#photo-file", hopper)
    expect(page.get_by_role("alert")).to_contain_text("needs an API key")
    field = page.get_by_label("API key")
    expect(field).to_be_focused()
    field.fill("wrong")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did not accept")
    field.fill(KEY)
    field.press("Enter")
    expect(page.locator("#status")).to_contain_text("1 face")

    command = copied(page, "Copy curl")
    environment = os.environ | {"FACEKP_API_KEY": KEY}
    answer = subprocess.check_output(["sh", "-c", command], cwd=hopper.parent, env=environment)
    assert len(json.loads(answer)["faces"]) == 1

    page.set_input_files("#photo-file", astronaut)
    expect(page.get_by_role("alert")).to_contain_text("takes up to 0.1 MB")

    switch(page, "Webcam")
    page.get_by_role("button", name="Start the webcam").click()
    expect(page.locator("#status")).to_have_text("1 face")
    assert "sesame" not in command + "".join(page.requested) + guarded.log_path.read_text()
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0


def test_swagger_tries_out_a_photo_with_the_key(visit, guarded, hopper):
    page = visit(guarded.url)
    page.get_by_role("link", name="API reference").click()
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").first.fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Close").first.click()

    route = page.locator(".opblock", has=page.locator("[data-path='/keypoints']"))
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    route.locator("input[type=file]").set_input_files(hopper)
    with page.expect_response("**/keypoints*") as response:
        route.get_by_role("button", name="Execute").click()
    assert len(response.value.json()["faces"]) == 1
    expect(route.locator(".live-responses-table")).to_contain_text('"keypoints"')
