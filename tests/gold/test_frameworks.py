import pytest

from tests.support.endpoint import Endpoint, Reply
from tests.support.gold import case, evaluate, results, write, write_cases

TOOLS = '''
import esd_otel

@esd_otel.specialist("credit")
def credit_report(ticker: str) -> str:
    """Look up a company's credit."""
    return "live"

def search(ticker: str) -> str:
    """Search the web."""
    return "live"
'''
AGENTS = {
    "openinference.instrumentation.langchain": """
from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

graph = create_agent(ChatOpenAI(model="gpt-4o"), [tool(credit_report), tool(search)])

def agent(snapshot_data, config):
    with esd_otel.recommendation("triage"):
        return graph.invoke({"messages": [("user", snapshot_data["input"])]})["messages"][-1].text
""",
    "openinference.instrumentation.openai_agents": """
import agents

agents.set_trace_processors([])
agents.set_default_openai_api("chat_completions")
tools = [agents.function_tool(credit_report), agents.function_tool(search)]
coordinator = agents.Agent("coordinator", model="gpt-4o", tools=tools)

async def agent(snapshot_data, config):
    return (await agents.Runner.run(coordinator, snapshot_data["input"])).final_output
""",
    "pydantic_ai": """
from pydantic_ai import Agent

Agent.instrument_all()
coordinator = Agent("openai-chat:gpt-4o", tools=[credit_report, search])

def agent(snapshot_data, config):
    return coordinator.run_sync(snapshot_data["input"]).output
""",
}


def call_the_tools_named_then_repeat_the_first(request):
    messages = request["messages"]
    heard = [message["content"] for message in messages if message["role"] == "tool"]
    calls = [] if heard else [(name, {"ticker": "VLT"}) for name in messages[-1]["content"].split()]
    return Reply(heard[0] if heard else "", tool_calls=calls, prompt_tokens=90, completion_tokens=10)


@pytest.mark.frameworks
@pytest.mark.parametrize("framework", AGENTS)
def test_a_frameworks_tool_is_frozen_by_the_decorator_and_errs_without_it(framework):
    pytest.importorskip(framework)
    write("app.py", TOOLS + AGENTS[framework])
    write_cases(".", case("credit_report", credit="ok"), case("credit_report search", credit="ok"))
    with Endpoint(call_the_tools_named_then_repeat_the_first) as endpoint:
        done = evaluate(".", "--concurrency", 1, env=endpoint.env)
    frozen, live = results(".").values()
    assert (frozen["status"], frozen["llm_requests"], frozen["token_count"]) == ("passed", 2, 200), done.stdout
    assert [reason.split(",")[0] for reason in live["reasons"]] == ["Tool `search` ran"]
