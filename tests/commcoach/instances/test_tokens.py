import pytest
from django.core.exceptions import ValidationError

from commcoach.instances import tokens
from commcoach.instances.models import ApiKey, Instance, validate_origins

SITE = "https://app.example.com"
PHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Mobile/15E148 Safari/604.1"


@pytest.fixture
async def token(owner, session):
    Instance.objects.update(allowed_origins="HTTPS://App.example.com:443/\r\nhttp://localhost:3000")
    return (await owner.http.post(f"{session}/token")).json()["token"]


async def answer_to_open(app, session, token, **headers):
    speech = await app.client().socket(f"{session}/stt/stream?token={token}", **headers)
    await speech.send("open")
    await speech.send("close")
    return (await speech.through("closed"))[0].get("code", "accepted")


async def test_a_token_reaches_its_own_session_and_nothing_else(app, owner, session, token):
    page, other = app.client(token), await owner.session()
    assert (await page.ask(session, "Hi"))[-1]["outcome"] == "complete"
    for method, path in [
        ("GET", f"{other}/messages"),
        ("POST", f"{other}/token"),
        ("DELETE", session),
        ("GET", f"{page.prefix}/sessions"),
        ("POST", f"{page.prefix}/sessions"),
    ]:
        assert (await page.http.request(method, path)).status_code == 404
    assert await answer_to_open(app, other, token) == "not_found"


async def test_only_allowed_origins_may_use_it(app, session, token):
    page = app.client(token)
    for origin, is_allowed in (SITE, True), (f"{SITE}.evil.example", False), ("null", False):
        headers = {"Origin": origin}
        preflight = await app.client().http.options(f"{session}/events", headers=headers)
        answer = await page.http.get(f"{session}/messages", headers=headers)
        assert answer.status_code == (200 if is_allowed else 401)
        for response in preflight, answer:
            assert (response.headers.get("Access-Control-Allow-Origin") == origin) is is_allowed
            assert "Access-Control-Allow-Credentials" not in response.headers
        assert (await answer_to_open(app, session, token, **headers) == "accepted") is is_allowed


async def test_it_can_be_renewed_until_it_expires_or_its_key_is_revoked(
    app, session, token, monkeypatch
):
    renewed = (await app.client(token).http.post(f"{session}/token")).json()["token"]
    assert await answer_to_open(app, session, renewed[:-1]) == "unauthorized"
    events = await app.client(renewed).events(session)
    monkeypatch.setattr(tokens, "LIFETIME_SECONDS", -1)
    assert (await app.client(renewed).http.post(f"{session}/token")).status_code == 401
    ApiKey.objects.all().delete()
    assert "revoked" in (await events.next("error"))["message"]


@pytest.mark.parametrize("text", ["*", "example.com", "https://example.com/app", "null"])
def test_only_origins_can_be_allowed(text):
    with pytest.raises(ValidationError):
        validate_origins(text)


async def test_streaming_can_be_limited_to_phones_and_programs(app, owner, session, token):
    Instance.objects.update(streams_on_phones_only=True)
    assert await answer_to_open(app, session, token) == "provider_disabled"
    assert await answer_to_open(app, session, token, **{"User-Agent": PHONE}) == "accepted"
    await owner.stream(session)
