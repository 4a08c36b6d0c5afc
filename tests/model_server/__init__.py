"""A scripted model service on loopback, speaking four wire formats, for tests and benchmarks.

    with ModelServer([Reply(calls=[Call("Bash", {"command": "ls"})]), Reply("Done.")]) as server:
        ...  # point a real SDK at server.url, with KEY

It uses the standard library alone and nothing of the product, so the two cannot share a mistake.
"""

from .recording import recorded
from .script import Call, Fault, Message, Reply, Request
from .server import KEY, ModelServer

__all__ = ["KEY", "Call", "Fault", "Message", "ModelServer", "Reply", "Request", "recorded"]
