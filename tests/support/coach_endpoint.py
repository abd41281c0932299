import json

from benchmarks.loopback import read_request
from tests.support.fakes import Gate


class CoachEndpoint:
    """An OpenAI-compatible chat endpoint, as an ASGI application."""

    def __init__(self, *script):
        self.script = list(script)
        self.status = 200
        self.requests = []

    async def __call__(self, scope, receive, send):
        self.requests.append(request := await read_request(scope, receive))
        start = {"type": "http.response.start", "status": self.status}
        await send(start | {"headers": [(b"content-type", b"text/event-stream")]})

        async def write(text, more=True):
            await send({"type": "http.response.body", "body": text.encode(), "more_body": more})

        if self.status != 200:
            error = {"error": {"message": f"Refused {request['headers']['authorization']}"}}
            return await write(json.dumps(error), more=False)
        for step in self.script:
            if step is None:
                return  # Cuts the connection.
            if step is ...:
                return await write("", more=False)  # Ends cleanly, but without `[DONE]`.
            if isinstance(step, Gate):
                await step.wait()
            else:
                chunk = {"choices": [{"index": 0, "delta": {"content": step}}]}
                await write(f"data: {json.dumps(chunk)}\n\n")
        await write("data: [DONE]\n\n", more=False)
