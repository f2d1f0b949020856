"""LangChain middleware that asks the gate before each tool call. Keep gate_client.py beside it.

Put it last, so that no other middleware changes or repeats a call after the gate has allowed it:

    agent = create_agent(model, tools, middleware=[GateMiddleware(wait=60)])
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from gate_client import objection
from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain.messages import ToolMessage
from langgraph.types import Command

Result = ToolMessage | Command[Any]


class GateMiddleware(AgentMiddleware):
    """A call waits up to `wait` seconds for its owner."""

    def __init__(self, wait: float = 0) -> None:
        self.wait = wait

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        stop = self.ask(request)
        return handler(request) if stop is None else stop

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        stop = await asyncio.to_thread(self.ask, request)
        return await handler(request) if stop is None else stop

    def ask(self, request: ToolCallRequest) -> ToolMessage | None:
        """The message that takes the place of the tool's result, if it may not run."""
        call = request.tool_call
        reason = objection(call["name"], call["args"], self.wait)
        if reason is None:
            return None
        return ToolMessage(reason, tool_call_id=call["id"], name=call["name"], status="error")
