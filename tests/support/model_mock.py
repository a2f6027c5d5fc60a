"""A stand-in for the agents' model APIs, on loopback. It plays a script, and logs requests."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

SIDE_REPLY = "A side request."  # to one without tools, such as for a title or a compaction


class ModelMock(ThreadingHTTPServer):
    """Each step of `script` is one reply: its text, or a (tool, input) pair."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = list(script), []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, request):
        if not request.get("tools"):
            return SIDE_REPLY
        self.requests.append(request)
        return self.script.pop(0) if self.script else "The script has ended."


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if not (speak := next((api for end, api in _APIS.items() if path.endswith(end)), None)):
            self.send_error(404)
            return
        is_stream = not path.endswith((":generateContent", ":countTokens"))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        for event in speak(self.server.reply_to(request), request):
            name, data = f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)
            self.wfile.write((f"{name}data: {data}\n\n" if is_stream else data).encode())

    def log_message(self, *_):
        pass


def _claude(step, request):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "end_turn" if isinstance(step, str) else "tool_use"}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _codex(step, request):
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        (namespace, _, name), input = step[0].rpartition("."), step[1]
        item = {"name": name, "namespace": namespace or None, "call_id": f"call_{uuid4().hex}"}
        if isinstance(input, str):
            item |= {"type": "custom_tool_call", "input": input}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(input)}
    usage = {"input_tokens": 900, "output_tokens": 10, "total_tokens": 910}
    response = {"id": f"resp_{uuid4().hex}", "usage": usage}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _gemini(step, request):
    is_text = isinstance(step, str)
    step = f"<state_snapshot>{step}</state_snapshot>" if step == SIDE_REPLY else step
    part = {"text": step} if is_text else {"functionCall": {"name": step[0], "args": step[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 900, "totalTokenCount": 910}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def _chat(step, request):
    if isinstance(step, str):
        delta, reason = {"content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": f"chat_{uuid4().hex}", "object": "chat.completion.chunk", "model": "mock"}
    usage = {"prompt_tokens": 900, "completion_tokens": 10, "total_tokens": 910}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


_APIS = {
    "/v1/messages": _claude,
    "/responses": _codex,
    "/chat/completions": _chat,
    "Content": _gemini,
    ":countTokens": _gemini,
}
