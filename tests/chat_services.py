"""Stand-ins for chat services, on loopback. Each behaves as the service's documentation says that it does."""

import json
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from threading import Lock, Thread

from standin import answer, prose

THOUGHT = "The user wants a piece of writing, so I plan it first."
PRICE = {"input": 2, "output": 8}
_BEYOND_OPENAI = ("top_k", "min_p", "repetition_penalty", "chat_template_kwargs")


def error(status, message, /, **fields):
    return status, {"error": {"message": message, **fields}}


class Plain:
    """Takes every field, counts a token for every four characters, and keeps a bill."""

    owner = "system"
    normal_end = "stop"

    def __init__(self):
        #: The body of every request, and of those that were answered.
        self.seen = []
        self.answered = []
        self.authorizations = set()
        self.bill = 0.0
        self.busy = self.busiest = 0
        #: A test's own response to the n-th request, or None.
        self.interfere = lambda n, prompt: None
        self.files = {}
        self.batches = []
        self.on_batch = lambda batch: None
        self.lock = Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket.listen(256)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def refusal(self, body, prompt):
        return None

    def reasoning(self, body):
        return 0

    def write(self, prompt, seed):
        return answer(prompt, seed)

    def dress(self, response, body):
        """Change a finished response into the service's own shape."""

    def respond(self, body, share=1.0):
        prompt = body["messages"][-1]["content"] if "messages" in body else body["prompt"]
        self.seen.append(body)
        if other := self.interfere(len(self.seen), prompt) or self.refusal(body, prompt):
            return other
        self.answered.append(body)
        seed = body.get("seed", f"call {len(self.seen)}")
        text = self.write(prompt, seed) if "messages" in body else prose(seed, 80)
        cap = body.get("max_tokens") or body["max_completion_tokens"]
        reasoning = min(self.reasoning(body), cap)
        written = text[: 4 * (cap - reasoning)]
        usage = {
            "prompt_tokens": len(json.dumps(body.get("messages", prompt))) // 4,
            "completion_tokens": reasoning + len(written) // 4,
            "completion_tokens_details": {"reasoning_tokens": reasoning},
        }
        self.bill += share * (usage["prompt_tokens"] * 2 + usage["completion_tokens"] * 8) / 1e6
        choice = {"finish_reason": self.normal_end if written == text else "length"}
        choice |= {"message": {"content": written}} if "messages" in body else {"text": written}
        response = {"model": f"{body['model']}-2026", "choices": [choice], "usage": usage}
        self.dress(response, body)
        return 200, response

    def run_batch(self, batch):
        requests = [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]
        Random(0).shuffle(requests)
        lines = {"output_file_id": [], "error_file_id": []}
        for request in requests[: batch.get("runs")]:
            status, body = self.respond(request["body"], 0.5)
            line = {"custom_id": request["custom_id"], "response": {"status_code": status, "body": body}}
            lines["output_file_id" if status == 200 else "error_file_id"].append(json.dumps(line))
        for kind in filter(lines.get, lines):
            batch[kind] = f"file-{len(self.files)}"
            self.files[batch[kind]] = "\n".join(lines[kind])

    def route(self, method, path, content):
        if path.endswith("completions"):
            return self.respond(json.loads(content))
        if path == "/v1/models":
            return 200, {"data": [{"id": "served", "owned_by": self.owner}]}
        if path == "/v1/files":
            name = f"file-{len(self.files)}"
            self.files[name] = "\n".join(re.findall(r'^\{"custom_id".*\}', content.decode(), re.M))
            return 200, {"id": name}
        if path.startswith("/v1/files/"):
            return 200, self.files[path.split("/")[3]].encode()
        if method == "POST":
            batch = json.loads(content) | {"id": f"b{len(self.batches)}", "created_at": time.time()}
            batch["status"] = "completed"
            self.batches.append(batch)
            other = self.on_batch(batch)
            self.run_batch(batch)
            return other or (200, batch)
        if path.startswith("/v1/batches/"):
            return 200, self.batches[int(path.rpartition("/b")[2])]
        return 200, {"data": self.batches[::-1], "has_more": False}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service = self.server.service
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with service.lock:
            service.authorizations.add(self.headers["Authorization"])
            service.busy += 1
            service.busiest = max(service.busiest, service.busy)
            status, body = service.route(self.command, self.path, content)
        time.sleep(0.005)
        with service.lock:
            service.busy -= 1
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            if status != 429:
                self.send_header("retry-after-ms", "5")
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())
        except OSError:
            pass  # the build was killed

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


class OpenAI(Plain):
    def refusal(self, body, prompt):
        for name in _BEYOND_OPENAI:
            if name in body:
                return error(400, f"Unknown parameter: '{name}'.", param=name)
        if "FORBIDDEN" in prompt:
            return error(400, "Invalid prompt: it may violate our policy.", code="invalid_prompt")


class OpenAIReasoning(OpenAI):
    def refusal(self, body, prompt):
        if "max_tokens" in body:
            message = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            return error(400, message, param="max_tokens")
        for name in ("temperature", "top_p"):
            if name in body:
                return error(400, f"Unsupported value: '{name}' does not support {body[name]}.", param=name)
        return super().refusal(body, prompt)

    def reasoning(self, body):
        return Random(body["seed"]).randint(400, 900)


class Gemini(Plain):
    def refusal(self, body, prompt):
        unknown = [name for name in (*_BEYOND_OPENAI, "frequency_penalty", "seed") if name in body]
        if unknown:
            words = "\n".join(f'Invalid JSON payload received. Unknown name "{name}".' for name in unknown)
            return 400, [error(400, words, code=400, status="INVALID_ARGUMENT")[1]]
        if "FORBIDDEN" in prompt:
            return 200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]}
        if len(self.seen) == 5:
            return 429, [
                error(429, "You exceeded your current quota, please check your plan and billing.")[1]
            ]

    def reasoning(self, body):
        return 500

    def dress(self, response, body):
        usage = response["usage"]
        usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        usage["completion_tokens"] -= usage.pop("completion_tokens_details")["reasoning_tokens"]


class Anthropic(Plain):
    def refusal(self, body, prompt):
        if "temperature" in body and "top_p" in body:
            return error(400, "`temperature` and `top_p` cannot both be specified for this model.")
        if len(self.seen) == 5:
            return error(529, "Overloaded")


class OpenRouter(Plain):
    def refusal(self, body, prompt):
        if "FORBIDDEN" in prompt:
            return error(403, "Your input was flagged.", code=403, metadata={"flagged_input": prompt})
        if len(self.seen) in (1, 5):
            return 200, error(502, "Provider returned error", code=502)[1]


class Together(Plain):
    normal_end = "eos"

    def refusal(self, body, prompt):
        if len(self.seen) == 5:
            return 200, {"choices": [{"finish_reason": "error", "message": {"content": "Half a"}}]}

    def dress(self, response, body):
        message = response["choices"][0]["message"]
        message["content"] = f"<think>{THOUGHT}</think>\n\n{message['content']}"


class Tgi(Plain):
    normal_end = "eos_token"


class Mistral(Plain):
    def refusal(self, body, prompt):
        if "seed" in body:
            detail = [
                {"type": "extra_forbidden", "loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}
            ]
            return 422, {"object": "error", "message": {"detail": detail}}

    def dress(self, response, body):
        message = response["choices"][0]["message"]
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}
        message["content"] = [thinking, {"type": "text", "text": message["content"]}]


class Ollama(Plain):
    owner = "library"

    def reasoning(self, body):
        return 0 if body.get("reasoning_effort") == "none" else 10**6


class Vllm(Plain):
    owner = "vllm"


class VllmMistral(Vllm):
    def refusal(self, body, prompt):
        if "chat_template_kwargs" in body:
            return error(400, "chat_template is not supported for Mistral tokenizers.")


class VllmGemma(Vllm):
    def refusal(self, body, prompt):
        if body["messages"][0]["role"] == "system":
            return error(400, "System role not supported")

    def write(self, prompt, seed):
        return answer(prompt.rpartition("\n\n")[2], seed)


def connect(project, service, rows=12, **model):
    """Give the project one source, and one generator whose model is this service."""
    remote = {"name": "remote", "model": "served", "url": service.url, "concurrency": 4, "price": PRICE}
    project.recipe |= {"models": [remote | model], "splits": {"train": 1}}
    return project.source("news", rows).generator("remote").save()


def drafts(project):
    return project.column("SELECT count(*) FROM texts WHERE provenance = 'raw_ai'")[0]


def stored_dollars(project):
    return project.column("SELECT sum(dollars) FROM (SELECT DISTINCT id, dollars FROM requests)")[0]
