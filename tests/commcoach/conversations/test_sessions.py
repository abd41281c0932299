import uuid

import pytest


async def test_the_instance_describes_itself(owner):
    assert (await owner.http.get(owner.prefix)).json() == {
        "id": "demo",
        "name": "demo",
        "commcoachVoiceProvider": "streamedStt",
        "language": "en",
        "avatars": [{"id": "coach", "name": "Coach"}],
    }


async def test_a_session_needs_no_body(owner):
    response = await owner.http.post(f"{owner.prefix}/sessions")
    session = response.json()
    assert (response.status_code, uuid.UUID(session.pop("id")).version) == (201, 4)
    assert session == {"language": "en", "avatarId": "coach", "voiceOutput": True}


async def test_a_chosen_id_can_be_retried_but_not_changed_or_taken_over(app, owner):
    wanted = {"id": str(uuid.uuid4()), "language": "de", "avatarId": "coach", "voiceOutput": False}
    path = f"{owner.prefix}/sessions"
    for _ in range(2):
        assert (await owner.http.post(path, json=wanted)).json() == wanted
    assert (await owner.http.post(path, json=wanted | {"language": "en"})).status_code == 409
    assert (await app.client("teammate").http.post(path, json=wanted)).status_code == 404


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        ({"language": "xx"}, 400, "unsupported_language"),
        ({"avatarId": "elsewhere"}, 404, "not_found"),
        ({"id": "7"}, 400, "invalid_request"),
        ([], 400, "invalid_request"),
    ],
)
async def test_bad_options_are_refused(owner, options, status, code):
    response = await owner.http.post(f"{owner.prefix}/sessions", json=options)
    assert (response.status_code, response.json()["code"]) == (status, code)


async def test_unknown_paths_and_methods_get_json_errors_too(owner, session):
    missing = await owner.http.get(f"{owner.prefix}/sessions/not-a-uuid/messages")
    assert (missing.status_code, missing.json()["code"]) == (404, "not_found")
    wrong = await owner.http.get(f"{session}/interrupt")
    assert (wrong.status_code, wrong.json()["code"]) == (405, "method_not_allowed")
