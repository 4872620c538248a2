"""A loopback server that speaks the chat completions protocol."""

import hashlib
import json

from tests.helpers.loopback import LoopbackServer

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
        if step == "drop":
            return None
        choice = {"message": {"content": step.strip()}, "finish_reason": "length" if step.endswith("...") else "stop"}
        return 200, {"choices": [choice]}, {}
