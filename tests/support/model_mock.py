"""A stand-in for the streaming Messages API, on loopback. It plays a script, and logs requests."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


class ModelMock(ThreadingHTTPServer):
    """Each step of `script` is one reply: its text, or a (tool, input) pair."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = iter(script), []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, request):
        if not request.get("tools"):
            return "A side request."  # such as for a title
        self.requests.append(request)
        return next(self.script, "The script has ended.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        events = _events(self.server.reply_to(request), request["model"])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for type, fields in events:
            data = json.dumps({"type": type, **fields})
            self.wfile.write(f"event: {type}\ndata: {data}\n\n".encode())

    def log_message(self, *_):
        pass


def _events(step, model):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    stop = {"stop_reason": "end_turn" if isinstance(step, str) else "tool_use"}
    return [
        ("message_start", {"message": {**message, "content": [], "usage": usage}}),
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": stop, "usage": usage}),
        ("message_stop", {}),
    ]
