"""A coach behind any OpenAI-compatible chat endpoint."""

from collections.abc import AsyncGenerator
from typing import cast

import httpx2
import openai
from openai.types.chat import ChatCompletionMessageParam

from commcoach.coach.coach import Prompt
from commcoach.coach.config import CoachConfig
from voice.failure import Failure

HISTORY_CHARACTERS = 24_000

_ADVICE = {
    401: "Check COACH_API_KEY.",
    403: "Check COACH_API_KEY.",
    404: "Check COACH_BASE_URL and COACH_MODEL.",
    429: "It is over its rate limit or quota.",
}


class RemoteCoach:
    def __init__(self, config: CoachConfig) -> None:
        self._model = config.coach_model
        self._client = openai.AsyncOpenAI(
            base_url=str(config.coach_base_url),
            # Given no key, the SDK would send OPENAI_API_KEY to this other endpoint.
            api_key=config.coach_api_key.get_secret_value().strip() or "none",
            timeout=openai.Timeout(config.coach_timeout_sec, connect=5),
            max_retries=1,
        )
        # The SDK imports this part on first use, which would stall the event loop.
        self._completions = self._client.chat.completions

    async def answer(self, prompt: Prompt) -> AsyncGenerator[str]:
        messages = cast("list[ChatCompletionMessageParam]", prompt.chat(HISTORY_CHARACTERS))
        try:
            async with await self._completions.create(
                model=self._model, messages=messages, stream=True
            ) as stream:
                async for chunk in stream:
                    if chunk.choices and chunk.choices[0].delta and chunk.choices[0].delta.content:
                        yield chunk.choices[0].delta.content
        except (openai.OpenAIError, httpx2.HTTPError, ValueError) as error:
            # Endpoints quote keys and prompts in their errors, so none of their text is kept.
            raise Failure("coach_failed", _explain(error)) from None

    async def close(self) -> None:
        await self._client.close()


def _explain(error: Exception) -> str:
    if isinstance(error, openai.APIStatusError):
        advice = _ADVICE.get(error.status_code, "")
        return f"The coach's endpoint answered with status {error.status_code}. {advice}".strip()
    if isinstance(error, openai.APITimeoutError | httpx2.TimeoutException):
        return "The coach's endpoint did not answer in time."
    if isinstance(error, openai.APIConnectionError):
        return "The connection to the coach's endpoint failed. Check COACH_BASE_URL."
    return "The coach's endpoint broke off its answer."
