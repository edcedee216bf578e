"""Wait for a server that has stopped answering, for long enough that it can restart."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

TRIES = 10
FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 8
_BUSY = {408, 429, *range(500, 600)} - {501, 507}  # Waiting cures neither of these two.
# By name, since every client has classes of its own, and most clients are optional.
_NO_ANSWER = {
    *("ConnectionError", "TimeoutError"),  # Python's; botocore and requests reuse the first name.
    *("HTTPClientError", "IncompleteReadError"),  # botocore
    *("ClientConnectionError", "ClientPayloadError"),  # aiohttp
    *("Timeout", "ChunkedEncodingError"),  # requests
    *("ServiceRequestError", "ServiceResponseError"),  # Azure
}

_answering: set[Hashable] = set()


def note_answer(server: Hashable) -> None:
    _answering.add(server)


def patiently(server: Hashable, action: Callable[[], T]) -> T:
    """Repeat an action while its faults are temporary, if the server has answered before.

    A server that has never answered is probably a wrong address, so the action fails at once.
    So it does after the tries have run out, or cleaning up would wait for the server again.
    """
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda e: server in _answering and is_temporary(e)),
        wait=tenacity.wait_exponential(FIRST_WAIT_SECONDS, max=_LONGEST_WAIT_SECONDS),
        stop=tenacity.stop_after_attempt(TRIES),
        reraise=True,
    )
    try:
        result = retrying(action)
    except Exception as error:
        if is_temporary(error):
            _answering.discard(server)
        elif isinstance(error, FileNotFoundError):
            note_answer(server)
        raise
    note_answer(server)
    return result


def is_temporary(error: BaseException) -> bool:
    if status := status_of(error):
        return status in _BUSY
    return any(kind.__name__ in _NO_ANSWER for one in _causes(error) for kind in type(one).__mro__)


def status_of(error: BaseException) -> int | None:
    """The HTTP status behind a client's error, if there is one."""
    for one in _causes(error):
        response: Any = getattr(one, "response", None)
        if isinstance(response, dict):  # botocore
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        else:
            status = getattr(response, "status_code", None) or getattr(one, "status", None)
        if isinstance(status, int) and status >= 400:
            return status
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:  # s3fs can make an error its own cause.
        seen.add(id(error))
        yield error
        error = error.__cause__
