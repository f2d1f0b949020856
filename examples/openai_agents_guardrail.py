"""An OpenAI Agents guardrail that asks the gate before each call of a tool. Keep gate_client.py beside it.

Give it to each function tool, after any other guardrail:

    @function_tool(tool_input_guardrails=[gate_guardrail(wait=60)])
    def refund(order: str, amount: int) -> str: ...
"""

import asyncio
import json
from typing import Any

from agents import ToolGuardrailFunctionOutput, ToolInputGuardrail, ToolInputGuardrailData
from gate_client import objection


def gate_guardrail(wait: float = 0) -> ToolInputGuardrail[Any]:
    """A call waits up to `wait` seconds for its owner."""

    async def ask(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        try:
            arguments = json.loads(data.context.tool_arguments or "{}")
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            return ToolGuardrailFunctionOutput.reject_content("The tool did not run. Its arguments must be an object.")
        reason = await asyncio.to_thread(objection, data.context.qualified_tool_name, arguments, wait)
        if reason is None:
            return ToolGuardrailFunctionOutput.allow()
        return ToolGuardrailFunctionOutput.reject_content(reason)

    return ToolInputGuardrail(ask, name="precedent")
