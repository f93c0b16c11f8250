"""Calls the tools of an MCP server, through the official SDK."""

import json
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, EmbeddedResource, TextContent, TextResourceContents

from forgetcheck.adapters.declarative.answers import Answer, NoAnswer
from forgetcheck.adapters.declarative.schema import McpServer, McpStore, ToolRequest
from forgetcheck.adapters.declarative.templates import Fields, Templates
from forgetcheck.spec.errors import AdapterBroke, BadInput


class McpConnection:
    """A blocking connection that several threads may use at once."""

    def __init__(self, server: McpServer, folder: Path | None = None) -> None:
        self._server, self._folder = server, folder
        with ExitStack() as stack:
            self._log = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
            self._portal = stack.enter_context(start_blocking_portal())
            try:
                self._client = stack.enter_context(self._portal.wrap_async_context_manager(self._connect()))
                self.tools = self._portal.call(self._tool_names)
            except Exception as error:
                raise AdapterBroke(f"cannot reach the MCP server: {self._cause(error)}") from None
            self._stack = stack.pop_all()

    def call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result, as JSON if it is structured, and whether it is an error."""
        try:
            result = self._portal.call(self._client.call_tool, tool, arguments)
        except Exception as error:
            if isinstance(error, MCPError) and error.code == CONNECTION_CLOSED:
                raise AdapterBroke(f"lost the MCP server: {self._cause(error)}") from None
            raise NoAnswer(f"{tool}: {self._cause(error)}") from None
        if result.structured_content is not None and not result.is_error:
            return json.dumps(result.structured_content, ensure_ascii=False), False
        parts = [part.resource if isinstance(part, EmbeddedResource) else part for part in result.content]
        texts = [part.text for part in parts if isinstance(part, TextContent | TextResourceContents)]
        return "\n".join(texts), bool(result.is_error)

    def close(self) -> None:
        # The SDK raises here again whatever broke the connection, which the call has already told.
        with suppress(Exception):
            self._stack.close()

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Client]:
        server = self._server
        async with AsyncExitStack() as stack:
            transport: Any
            if server.url:
                http = httpx2.AsyncClient(headers=server.headers, timeout=server.timeout)
                transport = streamable_http_client(
                    server.url, http_client=await stack.enter_async_context(http)
                )
            else:
                program, *arguments = server.command
                process = StdioServerParameters(
                    command=program, args=arguments, env=server.env, cwd=self._folder
                )
                transport = stdio_client(process, errlog=self._log)
            client = Client(
                transport, read_timeout_seconds=server.timeout, validate_tool_results=False, cache=None
            )
            yield await stack.enter_async_context(client)

    async def _tool_names(self) -> set[str]:
        page = await self._client.list_tools()
        names = {tool.name for tool in page.tools}
        while page.next_cursor:
            page = await self._client.list_tools(cursor=page.next_cursor)
            names |= {tool.name for tool in page.tools}
        return names

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._log.seek(0)
        printed = self._log.read().strip().splitlines()
        # Node ends a crash with its own version, well below the cause.
        errors = [line for line in printed if "Error: " in line]
        last_words = (errors or printed or [""])[-1].strip()
        cause = str(error).partition("\n")[0] or type(error).__name__
        return f"{cause} (it printed: {last_words})" if last_words else cause


class McpTransport:
    def __init__(self, store: McpStore, templates: Templates, folder: Path) -> None:
        self._templates, server = templates, store.mcp
        filled = McpServer(
            command=templates.data(server.command, {}),
            env=templates.data(server.env, {}),
            url=templates.data(server.url, {}),
            headers=templates.data(server.headers, {}),
            timeout=server.timeout,
        )
        self._connection = McpConnection(filled, folder)
        offered = self._connection.tools
        for place, request in store.requests().items():
            if request.tool not in offered:
                self.close()
                raise BadInput(
                    f"`{place}` names no tool of the server, which has {', '.join(sorted(offered))}"
                )

    def send(self, request: ToolRequest, fields: Fields, page_url: str | None = None) -> Answer:
        text, failed = self._connection.call(request.tool, self._templates.data(request.arguments, fields))
        if not failed:
            return Answer("ok", text)
        if request.absent and request.absent in text:
            return Answer("absent", text)
        if request.refused and request.refused in text:
            return Answer("refused", text)
        raise NoAnswer(f"{request.tool} failed: {text!r}")

    def close(self) -> None:
        self._connection.close()
