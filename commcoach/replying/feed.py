from contextlib import suppress

from commcoach.conversations.models import Reply
from commcoach.replying.events import Event, events_topic
from voice.jobs.bus import Bus, BusDown, Inbox, Payload


class Feed:
    """Sends a reply's events to the session's listeners, and from the beginning to followers."""

    def __init__(self, bus: Bus, reply: Reply) -> None:
        self._bus = bus
        self._reply = reply
        self._log: list[Payload] = []
        self._followers: set[str] = set()
        self._caught_up: list[str] = []

    async def send(self, event: Event) -> None:
        payload = event.of(self._reply).payload()
        self._log.append(payload)
        # Without Redis the reply is still written and stored, and clients read it from there.
        with suppress(BusDown):
            for address in list(self._caught_up):
                await self._bus.send(address, payload)
            await self._bus.publish(events_topic(self._reply.session_id), payload)

    async def serve_followers(self, requests: Inbox) -> None:
        while True:
            address = (await requests.get())["address"]
            if address not in self._followers:
                self._followers.add(address)
                with suppress(BusDown):
                    for payload in self._log:  # Takes in what is appended meanwhile.
                        await self._bus.send(address, payload)
                self._caught_up.append(address)
