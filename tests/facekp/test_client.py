import re
import socket
import time
from email.utils import formatdate

import httpx
import numpy as np
import pytest
from PIL import Image

from facekp.client import Client, ServiceError
from facekp.errors import InvalidOptionError

NO_FACES = {"image": {"width": 1, "height": 1}, "model": "m", "faces": []}


@pytest.fixture(scope="module")
def guarded(start_server):
    with start_server(
        FACEKP_API_KEY="secret", FACEKP_MAX_FILES=2, FACEKP_MAX_BYTES="1MB"
    ) as server:
        yield server


@pytest.fixture
def client(guarded):
    with Client(guarded.url, api_key="secret") as client:
        yield client


def test_every_kind_of_source_gives_the_local_pipelines_faces(client, pipeline, astronaut):
    with Image.open(astronaut) as image:
        for source in (astronaut, astronaut.read_bytes(), image, np.asarray(image)):
            faces, local = client(source), pipeline(source)
            assert (len(faces), faces.image_size, faces.model) == (1, (512, 512), local.model)
            np.testing.assert_allclose(faces.keypoints, local.keypoints, atol=0.1)


def test_options_reach_the_service(client, pipeline, group_photo):
    assert len(client(group_photo, max_faces=1, min_confidence=0.1, min_face_size=60)) == 1
    boxes = [[180, 130, 150, 160], [20.5, 20, 60, 60]]
    local = pipeline(group_photo, boxes=boxes)
    np.testing.assert_allclose(
        client(group_photo, boxes=boxes).keypoints, local.keypoints, atol=0.1
    )


def test_a_batch_of_any_length_gives_faces_or_an_error_for_each(client, astronaut, hopper):
    first, words, huge, empty, last = client.batch([astronaut, b"words", bytes(2**21), b"", hopper])
    assert (first.image_size, last.image_size) == ((512, 512), (512, 600))
    assert (words.status, huge.status, empty.status) == (415, 413, 400)
    assert client.batch([]) == []


def test_a_problem_document_becomes_an_exception(client, guarded, astronaut):
    with pytest.raises(ServiceError, match="cut short") as caught:
        client(astronaut.read_bytes()[:5000])
    assert caught.value.status == 400
    assert caught.value.problem["request_id"]
    with Client(guarded.url, api_key="wrong") as stranger, pytest.raises(ServiceError) as caught:
        stranger(astronaut)
    assert caught.value.status == 401


def test_no_service_is_a_service_error_without_a_status():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        with Client(url) as client, pytest.raises(ServiceError, match="No answer") as caught:
            client(b"")
    assert caught.value.status is None


def scripted(*responses, **options):
    answers = iter(responses)
    return Client(transport=httpx.MockTransport(lambda _: next(answers)), **options)


def busy(retry_after):
    return httpx.Response(503, headers={"Retry-After": retry_after}, json={"detail": "Full."})


def test_the_client_waits_as_long_as_retry_after_says(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    date = formatdate(time.time() + 21, usegmt=True)
    with scripted(
        busy("3"), busy(date), busy("soon"), httpx.Response(200, json=NO_FACES)
    ) as client:
        assert len(client(b"picture")) == 0
    assert 3 <= waits[0] <= 4
    assert 15 <= waits[1] <= 27
    assert 1 <= waits[2] <= 2


def test_files_that_missed_a_batchs_deadline_go_again_while_others_get_through():
    sent = []

    def one_file_a_request(request):
        if request.url.path == "/info":
            limits = {"max_files": 9, "max_bytes": 99, "max_batch_bytes": 999}
            return httpx.Response(200, json={"limits": limits})
        names = re.findall(r"photo-(\w+)", request.read().decode())
        sent.append(names)
        done = next((name for name in names if name != "endless"), None)
        late = {"problem": {"status": 503, "detail": "Dropped."}}
        results = [NO_FACES | {"model": name} if name == done else late for name in names]
        return httpx.Response(200, json={"results": results})

    with Client(transport=httpx.MockTransport(one_file_a_request)) as client:
        first, endless, last = client.batch([b"photo-a", b"photo-endless", b"photo-b"])
    assert (first.model, endless.status, last.model) == ("a", 503, "b")
    assert sent == [["a", "endless", "b"], ["endless", "b"], ["endless"]]


def test_a_wait_longer_than_allowed_raises_at_once():
    with scripted(busy("30"), max_wait=5) as client, pytest.raises(ServiceError, match="Full"):
        client(b"picture")


def test_a_proxys_page_or_redirect_is_an_error_and_is_not_followed():
    moved = httpx.Response(307, headers={"Location": "/elsewhere"}, text="<html>")
    with scripted(moved) as client, pytest.raises(ServiceError, match="307"):
        client(b"picture")


def test_a_malformed_key_is_refused_without_being_shown():
    with pytest.raises(InvalidOptionError) as caught:
        Client(api_key="secret\n")
    assert "secret" not in str(caught.value)
