"""Stand-ins for the model APIs of Codex and Gemini CLI, on loopback. They play a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

SIDE_REPLY = "A summary of the work."  # to a request without tools, such as a compaction


class OtherMock(ThreadingHTTPServer):
    """Each step of `script` is one reply: its text, or a (tool, input) pair."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = iter(script), []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, request):
        if not request.get("tools"):
            return SIDE_REPLY
        self.requests.append(request)
        return next(self.script, "The script has ended.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = self.server.reply_to(request)
        events = _codex(step) if self.path.endswith("/responses") else [_gemini(step)]
        is_stream = ":generateContent" not in self.path and ":countTokens" not in self.path
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        for event in map(json.dumps, events):
            self.wfile.write((f"data: {event}\n\n" if is_stream else event).encode())

    def log_message(self, *_):
        pass


def _codex(step):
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


def _gemini(step):
    is_text = isinstance(step, str)
    step = f"<state_snapshot>{step}</state_snapshot>" if step == SIDE_REPLY else step
    part = {"text": step} if is_text else {"functionCall": {"name": step[0], "args": step[1]}}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 900, "totalTokenCount": 910},
    }
