"""Reaching a model, and saying why that failed."""

import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import httpx2
from openai import AsyncOpenAI
from pydantic_ai import exceptions as e
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from ....core.errors import NifraError
from ...backend import BackendError

KEY_VARIABLE = "NIFRA_MODEL_API_KEY"
_OPENAI_HEADERS = "OPENAI_CUSTOM_HEADERS"  # which may hold a key
_LONGEST_EVENT = 8_000_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HOW_TO_NAME = "Give --model PROVIDER:NAME, or --model NAME with --base-url for your own server."
_SEND_AGAIN = "Send the message again, or try another model."
_REMEDIES: dict[type[Exception], str] = {
    e.ModelAuthenticationError: f"Check the provider's key, or {KEY_VARIABLE} with --base-url.",
    e.ModelNotFoundError: "Check --model, and any --base-url, which mostly ends in /v1.",
    e.ModelContextWindowExceededError: "Send less, or use a model with a larger context.",
    e.ModelQuotaExceededError: "Check the account's credit.",
    e.ModelRateLimitError: "Wait a little, and send the message again.",
    e.ModelConnectionError: "Check that the server is up, and send the message again.",
}


def require_model(name: str, base_url: str | None) -> None:
    """Nothing is sent."""
    if base_url is None:
        _hosted(name)
        return
    try:
        address = urlsplit(base_url)
        is_valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        address = is_valid = None
    if not (address and is_valid):
        raise NifraError("--base-url is not a URL.", "Write it as http://127.0.0.1:11434/v1.")
    if address.username or address.password:
        raise NifraError("--base-url holds credentials.", f"Put the key in {KEY_VARIABLE}.")
    if not name.strip():
        raise NifraError("--model is empty.", _HOW_TO_NAME)


@asynccontextmanager
async def connected(name: str, base_url: str | None) -> AsyncGenerator[Model]:
    if base_url is None:
        async with _hosted(name) as model:
            yield model
        return
    # A proxy would take what is meant for this machine off it.
    is_local = urlsplit(base_url).hostname in _LOOPBACK
    async with httpx2.AsyncClient(
        trust_env=not is_local,
        timeout=httpx2.Timeout(None, connect=10),
        event_hooks={"request": [_drop_foreign_headers], "response": [_bound]},
    ) as client:
        yield _served(name, base_url, client)


def failure_from(error: Exception) -> BackendError:
    inner: BaseException | None = error
    while inner := inner.__cause__:  # the clients wrap what a transport raises
        if isinstance(inner, BackendError):
            return inner
    remedy = next(
        (text for kind, text in _REMEDIES.items() if isinstance(error, kind)), _SEND_AGAIN
    )
    cause = str(error).removesuffix(".") or type(error).__name__
    return BackendError(f"The request to the model failed: {cause}. {remedy}")


def _hosted(name: str) -> Model:
    provider, _, short_name = name.partition(":")
    if not (provider and short_name):
        raise NifraError(f"`{name[:100]}` does not name a provider and a model.", _HOW_TO_NAME)
    try:
        model = infer_model(name)
    except Exception as error:  # each provider's package has errors of its own
        # The library says which variable to set or which package to install.
        raise NifraError(f"The model `{name[:100]}` cannot be used.", str(error)) from None
    has_openai_client = isinstance(getattr(model, "client", None), AsyncOpenAI)
    if os.environ.get(_OPENAI_HEADERS) and has_openai_client and not provider.startswith("openai"):
        raise NifraError(f"{_OPENAI_HEADERS} would be sent to {provider}.", "Unset it.")
    return model


def _served(name: str, base_url: str, client: httpx2.AsyncClient) -> Model:
    provider = OpenAICompatibleProvider(
        "local",
        base_url=base_url,
        api_key=os.environ.get(KEY_VARIABLE),
        http_client=client,
        # Or a stream that was cut short would pass for a whole answer.
        profile=OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True),
    )
    return OpenAIChatModel(name.removeprefix("openai:"), provider=provider)


async def _drop_foreign_headers(request: httpx2.Request) -> None:
    """OpenAI's client adds what the environment holds for OpenAI, wherever the request goes."""
    plain = ("host", "accept", "content-type", "content-length", "user-agent")
    for name in {*request.headers}.difference(plain):
        del request.headers[name]
    request.headers["accept-encoding"] = "identity"  # so that what is counted is what is held
    if key := os.environ.get(KEY_VARIABLE):
        request.headers["authorization"] = f"Bearer {key.strip()}"


class _Bounded(httpx2.AsyncByteStream):
    """The client holds an event in memory until a blank line ends it, and an error's whole body."""

    def __init__(self, stream: httpx2.AsyncByteStream, *, has_events: bool) -> None:
        self._stream = stream
        self._has_events = has_events

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = 0
        async for chunk in self._stream:
            ends_event = self._has_events and b"\n\n" in chunk.replace(b"\r", b"")
            if (held := 0 if ends_event else held + len(chunk)) > _LONGEST_EVENT:
                raise BackendError(
                    f"The server sent more than {_LONGEST_EVENT:,} bytes in one piece."
                    " Check that --base-url names a server of chat completions.",
                    "backend-flooded",
                )
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _bound(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Bounded(response.stream, has_events=response.is_success)
