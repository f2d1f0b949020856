"""Usage: fake_agent.py FRAMEWORK CALLS

Runs an agent with the framework's example once for each set of arguments in CALLS. Its model asks for that one
refund. Each run prints the refunds that were made, and what the model was told.
"""

import asyncio
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))

ran = []


def refund(order: str, amount: int) -> str:
    """Pays an amount back."""
    ran.append({"order": order, "amount": amount})
    return "Refunded."


def langchain(arguments, turn):
    from langchain.agents import create_agent
    from langchain.messages import AIMessage
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_middleware import GateMiddleware

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    call = AIMessage("", tool_calls=[{"name": "refund", "args": arguments, "id": "call-1"}])
    agent = create_agent(Model(messages=iter([call, "Done."])), [refund], middleware=[GateMiddleware()])
    prompt = {"messages": ["Refund it."]}
    # The middleware has one method for each way to run an agent.
    state = agent.invoke(prompt) if turn % 2 else asyncio.run(agent.ainvoke(prompt))
    return state["messages"][-2].content


def openai_agents(arguments, turn):
    from agents import Agent, Runner, function_tool, set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message, function_call
    from openai_agents_guardrail import gate_guardrail

    set_tracing_disabled(True)
    model = ScriptedModel([[function_call("refund", arguments, call_id="call-1")], [assistant_message("Done.")]])
    tool = function_tool(refund, tool_input_guardrails=[gate_guardrail()])
    asyncio.run(Runner.run(Agent(name="clerk", model=model, tools=[tool]), "Refund it."))
    return model.calls[-1].input[-1]["output"]


run = {"langchain": langchain, "openai-agents": openai_agents}[sys.argv[1]]
for turn, arguments in enumerate(json.loads(sys.argv[2])):
    ran.clear()
    told = run(arguments, turn)
    print(json.dumps({"ran": ran, "told": told}))
