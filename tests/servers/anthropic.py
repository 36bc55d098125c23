"""Anthropic's Messages API, with thinking that is bound to everything before it."""

import json
import re

from tests.servers.chat import TOOL_NAME
from tests.servers.files import IMAGE_TYPES, PDF, decoded
from tests.servers.standin import StandIn, pieces, refuse, sign
from thinkact.models.hosted import Anthropic

BINDING_BETA = "thinking-binding-controls-2026-08-01"


def _prefix(body, messages):
    def unmarked(blocks):
        return [{name: value for name, value in b.items() if name != "cache_control"} for b in blocks]

    turns = [(message["role"], unmarked(message["content"])) for message in messages]
    return sign(unmarked(body.get("system", ())), body.get("tools"), turns)


class AnthropicServer(StandIn):
    model_class, provider, prefix, path = Anthropic, "anthropic", "", "/v1/messages"
    url_variable, key_variable = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
    known = frozenset(
        {"model", "system", "messages", "tools", "tool_choice", "max_tokens", "stop_sequences"}
        | {"temperature", "cache_control", "thinking", "stream", "output_config"}
    )

    def check(self, body, headers):
        messages = body["messages"]
        if (
            not (headers.get("anthropic-version") or body.get("anthropic_version"))
            or "max_tokens" not in body
        ):
            refuse("Field required")
        if not all(stop.strip() for stop in body.get("stop_sequences", ())):
            refuse("Each stop sequence must contain non-whitespace")
        if not all(TOOL_NAME.fullmatch(t["name"]) and t["input_schema"] for t in body.get("tools", ())):
            refuse("tools.0.name: String should match pattern")
        if json.dumps(body).count('"cache_control"') > 4:
            refuse("A maximum of 4 breakpoints may be provided.")
        if [m["role"] for m in messages] != ["user", "assistant"] * (len(messages) // 2) + ["user"]:
            refuse("This model does not support prefill, and turns must be the user's and the assistant's.")
        thinking = body.get("thinking", {"type": "disabled"})
        if thinking["type"] == "disabled" and len(thinking) > 1:
            refuse("thinking.disabled.display: Extra inputs are not permitted")
        if thinking["type"] != "disabled" and body.get("temperature", 1) != 1:
            refuse("`temperature` may only be set to 1 when thinking is enabled or in adaptive mode.")
        binding = thinking.get("block_binding", {})
        if binding and BINDING_BETA not in headers.get("anthropic-beta", ""):
            refuse("thinking.adaptive.block_binding: Extra inputs are not permitted")
        waiting, seen = [], set()
        for index, message in enumerate(messages):
            blocks = message["content"]
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            if sorted(results) != sorted(waiting) or any(
                "tool_use_id" not in b for b in blocks[: len(results)]
            ):
                refuse("`tool_use` ids were found without `tool_result` blocks immediately after")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if seen & set(waiting) or not all(re.fullmatch(r"[\w-]+", i, re.ASCII) for i in waiting):
                refuse("`tool_use` ids must be unique, and match the pattern")
            seen.update(waiting)
            for block in blocks or [{"type": "text", "text": ""}]:
                if block["type"] == "text" and not block["text"].strip():
                    refuse("text content blocks must contain non-whitespace text")
                if block["type"] == "tool_use" and not isinstance(block["input"], dict):
                    refuse("tool_use.input: Input should be a valid dictionary")
                if block["type"] == "thinking":
                    self.check_thinking(block, body, index, binding)

    blind = "this model does not support image input"

    def files_in(self, body):
        for message in body["messages"]:
            for outer in message["content"]:
                for block in outer["content"] if isinstance(outer.get("content"), list) else [outer]:
                    if allowed := {"image": IMAGE_TYPES, "document": [PDF]}.get(block["type"]):
                        if message["role"] != "user" or block["source"]["type"] != "base64":
                            refuse("Image blocks are only permitted in user turns, with a source.")
                        yield decoded(block["source"]["data"], block["source"]["media_type"], allowed)

    def check_thinking(self, block, body, index, binding):
        invalid = f"messages.{index}.content.0: Invalid `signature` in `thinking` block."
        signature, _, prefix = block["signature"].partition(".")
        if signature != sign(body["model"], block["thinking"]):
            refuse(invalid)
        dropped = binding.get("prefix_mismatch_behavior") == "drop_block"
        if not dropped and prefix != _prefix(body, body["messages"][:index]):
            refuse(
                f"{invalid} The block is bound to a different conversation. Remove the block, or set "
                '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
            )

    def reply(self, turn, body):
        refused = turn.finish == "refusal"
        blocks = []
        if turn.reasoning:
            shown = turn.reasoning if body.get("thinking", {}).get("display") == "summarized" else ""
            signature = f"{sign(body['model'], shown)}.{_prefix(body, body['messages'])}"
            blocks.append({"type": "thinking", "thinking": shown, "signature": signature})
        if turn.text and not refused:
            blocks.append({"type": "text", "text": turn.text})
        for name, arguments in turn.calls:
            blocks.append(
                {"type": "tool_use", "id": f"toolu_{next(self.ids)}", "name": name, "input": arguments}
            )
        reasons = {
            "length": "max_tokens",
            "refusal": "refusal",
            "stop": "tool_use" if turn.calls else "end_turn",
        }
        return {
            "type": "message",
            "role": "assistant",
            "content": blocks,
            "stop_reason": reasons[turn.finish],
            "stop_details": {"type": "refusal", "category": "cyber", "explanation": turn.text}
            if refused
            else None,
            "usage": {
                "input_tokens": self.tokens(body) - 5,
                "cache_read_input_tokens": 3,
                "cache_creation_input_tokens": 2,
                "output_tokens": 7,
            },
        }

    def events(self, reply, body):
        opening = {
            **reply,
            "content": [],
            "stop_reason": None,
            "usage": {**reply["usage"], "output_tokens": 1},
        }
        yield {"type": "message_start", "message": opening}
        yield {"type": "ping"}
        for index, block in enumerate(reply["content"]):
            streamed = [name for name in ("text", "thinking", "signature") if name in block]
            deltas = [
                {"type": f"{name}_delta", name: piece} for name in streamed for piece in pieces(block[name])
            ]
            empty = dict.fromkeys(streamed, "") or {"input": {}}
            if block.get("input"):
                deltas = [
                    {"type": "input_json_delta", "partial_json": p}
                    for p in pieces(json.dumps(block["input"]))
                ]
            yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = {name: reply[name] for name in ("stop_reason", "stop_details")}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 7, "input_tokens": None}}
        yield {"type": "message_stop"}

    def error(self, message, fields):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def overload(self):
        return {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    def refuse_parameter(self, name):
        refuse(f"{name}: Extra inputs are not permitted")

    def refuse_model(self):
        refuse("model: missing", 404)

    def refuse_overflow(self, tokens):
        refuse(f"prompt is too long: {tokens} tokens > {self.context} maximum")
