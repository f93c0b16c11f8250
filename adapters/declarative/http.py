"""Sends the requests of a YAML target to an HTTP API."""

import re
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx

from forgetcheck.adapters.declarative.answers import Answer, NoAnswer
from forgetcheck.adapters.declarative.schema import HttpRequest, HttpServer, Outcome, Wait
from forgetcheck.adapters.declarative.templates import Fields, Templates, fields_in
from forgetcheck.spec.errors import AdapterBroke, BadInput

_MAX_REPLY = 64 << 20
_OUTCOMES: dict[int, Outcome] = {
    202: "pending",
    **dict.fromkeys((404, 410), "absent"),
    **dict.fromkeys((400, 403, 409, 413, 414, 422, 429, 431), "refused"),
}
_HEADER_VALUE = re.compile(r"([!-~]([ -~]*[!-~])?)?")


class CannotCarry(Exception):
    """A name would change the meaning of the request, so the request is not sent."""


class HttpTransport:
    def __init__(self, server: HttpServer, templates: Templates) -> None:
        self._server, self._templates = server, templates
        self._root = templates.text(server.url, {}).rstrip("/")
        self._base = _base_url(self._root)
        if (url := httpx.URL(self._root)).userinfo:
            # This is the form in which they are sent, and so in which a server would echo them.
            templates.keep_secret(b64encode(f"{url.username}:{url.password}".encode()).decode(), "...")
        try:
            self._headers(server.headers, dict.fromkeys(fields_in(server.headers), "name"))
        except CannotCarry as error:
            raise BadInput(f"the header {error} may hold only printable ASCII") from None
        self._client = httpx.Client(timeout=server.timeout)

    def send(self, request: HttpRequest, fields: Fields, page_url: str | None = None) -> Answer:
        deadline = time.monotonic() + self._server.timeout
        try:
            headers = self._headers(self._server.headers | request.headers, fields)
            url = self._url(request.path, fields, self._templates.data(request.query, fields))
        except CannotCarry:
            return Answer("refused")
        url = self._same_server(url, page_url) if page_url else url
        body = self._templates.data(request.json, fields)
        message = self._client.build_request(request.method, url, headers=headers, json=body)
        response, answer = self._exchange(message, request.statuses, deadline)
        if answer.outcome == "pending" and request.wait:
            job = self._job_request(request.wait, response, answer, fields)
            return self._await_job(request.wait, job, deadline) or answer
        return answer

    def close(self) -> None:
        self._client.close()

    def _exchange(
        self, message: httpx.Request, statuses: dict[int, Outcome], deadline: float
    ) -> tuple[httpx.Response, Answer]:
        for pause in _pauses():
            response, text = self._receive(message)
            pause = max(pause, _retry_after(response))
            if response.status_code != 429 or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        code = response.status_code
        outcome = statuses.get(code) or _OUTCOMES.get(code, "ok" if response.is_success else None)
        if code == 401 and not outcome:
            raise AdapterBroke(f"{self._base} answered 401: check the credentials")
        if not outcome:
            raise NoAnswer(f"{message.method} {message.url.path} answered {code} {text!r}")
        return response, Answer(outcome, text, str(code), response.links.get("next", {}).get("url"))

    def _receive(self, message: httpx.Request) -> tuple[httpx.Response, str]:
        body = bytearray()
        try:
            response = self._client.send(message, stream=True)
            try:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _MAX_REPLY:
                        raise NoAnswer(f"the reply to {message.method} {message.url.path} is over 64 MiB")
            finally:
                response.close()
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise AdapterBroke(f"cannot reach {self._base}: {error}") from None
        except httpx.HTTPError as error:
            raise NoAnswer(f"no reply from {self._base}: {str(error) or type(error).__name__}") from None
        return response, body.decode(response.encoding or "utf-8", "replace")

    def _job_request(
        self, wait: Wait, response: httpx.Response, answer: Answer, fields: Fields
    ) -> httpx.Request:
        if wait.path:
            if wait.job and answer.first(wait.job) is None:
                raise NoAnswer(f"the 202 has nothing at {wait.job}: {answer.text!r}")
            url = self._url(wait.path, {**fields, "job": answer.first(wait.job)}, {})
        elif "location" in response.headers:
            url = self._same_server(response.request.url, response.headers["location"])
        else:
            raise NoAnswer("the 202 has no Location header, and `wait` has no `path`")
        return self._client.build_request("GET", url, headers=self._headers(self._server.headers, fields))

    def _await_job(self, wait: Wait, job: httpx.Request, deadline: float) -> Answer | None:
        for pause in _pauses():
            _, answer = self._exchange(job, {}, deadline)
            if answer.outcome == "ok" and (not wait.state or answer.first(wait.state) == wait.done):
                return answer
            if time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        return None

    def _url(self, path: str, fields: Fields, query: dict[str, Any]) -> httpx.URL:
        # An empty name or a `..` would address the record's parent, which a DELETE would then remove.
        for name in fields_in(path):
            value = "" if fields.get(name) is None else str(fields[name])
            if not value.strip("/") or {".", ".."} & set(re.split(r"[/\\]", value)):
                raise CannotCarry(f"{{{name}}}")
        filled = self._templates.text(path, fields, partial(quote, safe=""))
        try:
            url = httpx.URL(f"{self._root}/{filled.lstrip('/')}")
            return url.copy_merge_params(query) if query else url
        except httpx.InvalidURL as error:
            raise CannotCarry(path) from error

    def _headers(self, template: dict[str, Any], fields: Fields) -> dict[str, str]:
        headers = {name: str(value) for name, value in self._templates.data(template, fields).items()}
        for name, value in headers.items():
            if not _HEADER_VALUE.fullmatch(value):
                raise CannotCarry(name)
        return headers

    def _same_server(self, here: httpx.URL, link: str) -> httpx.URL:
        there = here.join(link)
        if (there.scheme, there.netloc) != (here.scheme, here.netloc):
            raise NoAnswer(
                f"the reply links to another server, {there.host}, which is not sent the credentials"
            )
        return there


def _base_url(url: str) -> str:
    """The server's address as it may be shown: without user or password."""
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and not parsed.query and not parsed.fragment:
            return str(parsed.copy_with(userinfo=b"")).rstrip("/")
    raise BadInput("`http.url` must be an http:// or https:// address with no query")


def _pauses() -> Iterator[float]:
    pause = 0.02
    while True:
        yield pause
        pause = min(2 * pause, 1)


def _retry_after(response: httpx.Response) -> float:
    """The header holds either seconds or a date."""
    header = response.headers.get("retry-after", "0")
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return float(parsedate_to_datetime(header).timestamp()) - time.time()
    return 0
