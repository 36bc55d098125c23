"""OpenAI's Responses API, with encrypted reasoning."""

from tests.servers.chat import TOOL_NAME, written
from tests.servers.files import IMAGE_TYPES, PDF, from_url
from tests.servers.standin import StandIn, pieces, refuse, sign
from thinkact.models.hosted import OpenAIResponses


class ResponsesServer(StandIn):
    model_class, provider, path = OpenAIResponses, "openai-responses", "/responses"
    url_variable, key_variable = "OPENAI_BASE_URL", "OPENAI_API_KEY"
    known = frozenset(
        {"model", "input", "tools", "tool_choice", "temperature", "max_output_tokens"}
        | {"store", "include", "stream", "reasoning"}
    )

    def check(self, body, headers):
        if not all(TOOL_NAME.fullmatch(tool.get("name", "")) for tool in body.get("tools", ())):
            refuse("Missing required parameter: 'tools[0].name'.")
        if body.get("max_output_tokens", 16) < 16:
            refuse("Integer below minimum value.")
        items = body["input"]
        ids = [item.get("id") for item in items]
        for item, following in zip(items, [*ids[1:], None], strict=True):
            kind, _, turn = item.get("id", "").partition("_")
            turn = turn.partition(".")[0]
            if kind == "rs" and item.get("encrypted_content") != sign(body["model"], item["id"]):
                refuse("The encrypted content could not be verified.", code="invalid_encrypted_content")
            if kind == "rs" and not following:
                refuse(f"Item '{item['id']}' was provided without its required following item.")
            if kind in ("fc", "msg") and turn.startswith("r") and f"rs_{turn}" not in ids:
                refuse(f"Item '{item['id']}' was provided without its required 'reasoning' item.")
        if any(
            "phase" in item for item in items if item.get("role") != "assistant" or "phase" in self.refuses
        ):
            refuse("Unknown parameter: 'input[2].phase'.", code="unknown_parameter")
        calls = [item["call_id"] for item in items if item.get("type") == "function_call"]
        outputs = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
        if len(set(calls)) < len(calls) or sorted(calls) != sorted(outputs):
            refuse("No tool output found for function call.")

    def files_in(self, body):
        for item in body["input"]:
            parts = item.get("content") if item.get("role") == "user" else item.get("output")
            for part in parts if isinstance(parts, list) else ():
                if part["type"] == "input_image" and "detail" in part:
                    yield from_url(part["image_url"], IMAGE_TYPES)
                elif part["type"] == "input_file" and part.get("filename"):
                    yield from_url(part["file_data"], [PDF])
                elif part["type"] != "input_text":
                    refuse(f"Invalid value: '{part['type']}', or a required parameter is missing.")

    def reply(self, turn, body):
        number = f"{'r' if turn.reasoning else ''}{next(self.ids)}"
        items = []
        if turn.reasoning:
            asked = body.get("reasoning", {}).get("summary")
            summary = [{"type": "summary_text", "text": turn.reasoning}] if asked else []
            encrypted = sign(body["model"], f"rs_{number}")
            items.append(
                {
                    "type": "reasoning",
                    "id": f"rs_{number}",
                    "summary": summary,
                    "encrypted_content": encrypted,
                }
            )
        if turn.commentary:
            content = [{"type": "output_text", "text": turn.commentary, "annotations": []}]
            message = {"type": "message", "id": f"msg_{number}.0", "role": "assistant", "content": content}
            items.append(message | {"phase": "commentary"})
        if turn.text:
            part = {"type": "output_text", "text": turn.text, "annotations": []}
            content = [{"type": "refusal", "refusal": turn.text} if turn.finish == "refusal" else part]
            phase = "commentary" if turn.calls else "final_answer"
            items.append(
                {
                    "type": "message",
                    "id": f"msg_{number}",
                    "role": "assistant",
                    "content": content,
                    "phase": phase,
                }
            )
        for index, (name, arguments) in enumerate(turn.calls):
            ids = {"id": f"fc_{number}.{index}", "call_id": f"call_{next(self.ids)}"}
            items.append({"type": "function_call", **ids, "name": name, "arguments": written(arguments)})
        cut = turn.finish == "length"
        return {
            "object": "response",
            "status": "incomplete" if cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
            "error": None,
            "output": items,
            "usage": {
                "input_tokens": self.tokens(body),
                "output_tokens": 7,
                "input_tokens_details": {"cached_tokens": 3},
            },
        }

    def events(self, reply, body):
        yield {"type": "response.created", "response": {**reply, "status": "in_progress", "output": []}}
        for item in reply["output"]:
            yield {"type": "response.output_item.added", "item": {**item, "encrypted_content": "partial"}}
            for part in item.get("summary", ()):
                for piece in pieces(part["text"]):
                    yield {"type": "response.reasoning_summary_text.delta", "delta": piece}
            for part in item.get("content", ()):
                for piece in pieces(part.get("text", "")):
                    yield {"type": "response.output_text.delta", "delta": piece}
            for piece in pieces(item.get("arguments", "")):
                yield {"type": "response.function_call_arguments.delta", "delta": piece}
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": f"response.{reply['status']}", "response": reply}

    def overload(self):
        error = {"code": "server_error", "message": "The server had an error."}
        return {"type": "response.failed", "response": {"status": "failed", "error": error}}
