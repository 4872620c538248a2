"""Loopback servers that speak the chat completions and the embeddings protocols."""

import hashlib
import json
import threading

from tests.helpers.loopback import LoopbackServer
from toolret_beir.models.embedding.probes import PROBES

_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def made_up_sentence(messages):
    letters = hashlib.sha256(json.dumps(messages).encode()).hexdigest().translate(_AS_LETTERS)
    return f"{letters[:9]} {letters[9:18]} {letters[18:27]}"


class Endpoint(LoopbackServer):
    """Answers from `script` while it lasts, and then with what `answer` makes of the messages."""

    def __init__(self, answer=made_up_sentence):
        self.answer, self.script, self.seen, self.barrier = answer, [], [], None

    def respond(self, request):
        body = json.loads(request.body)
        self.seen.append((request.headers.get("Authorization"), body))
        if self.barrier:
            self.barrier.wait(30)
        step = (self.script.pop(0) if self.script else None) or self.answer(body["messages"])
        if isinstance(step, int):
            return step, {"error": f"bad {request.headers.get('Authorization')}"}, {}
        if isinstance(step, dict):
            return 200, step, {}
        if step == "drop":
            return None
        choice = {"message": {"content": step.strip()}, "finish_reason": "length" if step.endswith("...") else "stop"}
        return 200, {"choices": [choice]}, {}


class EmbeddingServer(LoopbackServer):
    """Serves a real model, with the replies out of order. `script` answers in its place while that lasts.

    The probe texts are not counted as work: a request of them alone always succeeds.
    """

    def __init__(self, model):
        self.model, self.script, self.embedded, self.keys = model, [], [], set()
        self.longest, self.barrier, self.lock = 10**6, None, threading.Lock()

    def respond(self, request):
        texts, key = json.loads(request.body)["input"], request.headers.get("Authorization")
        self.keys.add(key)
        work = [text for text in texts if text not in PROBES.texts]
        if self.barrier and work:
            self.barrier.wait(30)
        with self.lock:
            if step := self.script.pop(0) if self.script and work else None:
                return (step, {"error": f"bad {key}"}, {}) if isinstance(step, int) else (200, step, {})
            if max(map(len, texts)) > self.longest:
                return 500, {"error": "the input is too large"}, {}
            self.embedded += work
            data = [{"index": at, "embedding": (3 * row).tolist()} for at, row in enumerate(self.model.encode(texts))]
        del data[0]["index"]  # As Gemini leaves it out.
        return 200, {"data": data[::-1]}, {}
