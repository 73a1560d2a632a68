"""OpenTelemetry's GenAI conventions, current and older, with what Pydantic AI and Google's ADK add to them."""

from __future__ import annotations

from esd_otel.model import Span, StepKind
from esd_otel.traces.conventions.messages import Exchange, Message, from_json_messages
from esd_otel.traces.values import as_name, as_object, as_text, first, objects

MODEL = ("gen_ai.response.model", "gen_ai.request.model")
INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
TOTAL_TOKENS = ("gen_ai.usage.total_tokens",)
CACHE_READ_TOKENS = ("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.details.cache_read_tokens")
CACHE_WRITE_TOKENS = ("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.details.cache_write_tokens")
INPUT = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "gen_ai.retrieval.query.text",
)
OUTPUT = (
    "gen_ai.tool.call.result",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "gen_ai.retrieval.documents",
    "final_result",
)

_OPERATIONS: dict[str, tuple[StepKind, tuple[str, ...]]] = {
    "chat": ("llm", ()),
    "text_completion": ("llm", ()),
    "generate_content": ("llm", ()),
    "execute_tool": ("tool", ("gen_ai.tool.name",)),
    "invoke_agent": ("agent", ("gen_ai.agent.name", "agent_name")),
    "invoke_workflow": ("chain", ("gen_ai.workflow.name",)),
    "retrieval": ("retriever", ("gen_ai.data_source.id",)),
}
_NOT_GENERATING = ("embed", "moderat", "rerank")
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def classify(span: Span) -> tuple[StepKind, str] | None:
    attributes = span.attributes
    operation = as_name(attributes.get("gen_ai.operation.name"))
    if operation in _OPERATIONS:
        kind, name_keys = _OPERATIONS[operation]
        subject = span.name if kind == "llm" else span.name.removeprefix(f"{operation} ")
        return kind, as_name(first(attributes, name_keys)) or subject
    # Older spans, and operations of a vendor's own, say what they are only by what they carry.
    if name := as_name(attributes.get("gen_ai.tool.name")):
        return "tool", name
    if "final_result" in attributes and (name := as_name(attributes.get("agent_name"))):
        return "agent", name
    model = first(attributes, MODEL)
    if model is None and first(attributes, OUTPUT_TOKENS) is None:
        return None
    described = f"{operation} {span.name} {model}".lower()
    other = operation == "create_agent" or any(word in described for word in _NOT_GENERATING)
    return ("other" if other else "llm"), span.name


def exchange(span: Span) -> Exchange:
    attributes = span.attributes
    prompt: list[Message] = []
    reply: list[Message] = []
    for name, event in span.events:
        if name in _EVENT_ROLES:
            body = as_object(event.get("gen_ai.event.content")) or event
            prompt += from_json_messages([{"tool_call_id": body.get("id"), **body}], _EVENT_ROLES[name])
        elif name == "gen_ai.choice":
            body = as_object(event.get("gen_ai.event.content")) or event
            message = body.get("message")
            reply += from_json_messages([as_object(message) or {"content": message}], "assistant")
        elif name.startswith("gen_ai."):
            attributes = {**event, **attributes}
    prompt = _messages(first(attributes, ("gen_ai.input.messages", "gen_ai.prompt")), "user") or prompt
    reply = _messages(first(attributes, ("gen_ai.output.messages", "gen_ai.completion")), "assistant") or reply
    if instructions := attributes.get("gen_ai.system_instructions"):
        prompt = from_json_messages([{"parts": objects(instructions) or instructions}], "system") + prompt
    return Exchange(prompt, reply) if prompt or reply else _adk_exchange(span)


def _messages(value: object, role: str) -> list[Message]:
    text = as_text(value) if not isinstance(value, (list, tuple)) else None
    if text and not text.lstrip().startswith("["):
        return [Message(role, text)]
    return from_json_messages(value, role)


def _adk_exchange(span: Span) -> Exchange:
    request = as_object(span.attributes.get("gcp.vertex.agent.llm_request"))
    response = as_object(span.attributes.get("gcp.vertex.agent.llm_response"))
    if not (request or response):
        return Exchange([], [])
    system = {"role": "system", "content": as_object(request.get("config")).get("system_instruction")}
    prompt = from_json_messages([system, *objects(request.get("contents"))], "user")
    return Exchange(prompt, from_json_messages([response.get("content")], "assistant"))
