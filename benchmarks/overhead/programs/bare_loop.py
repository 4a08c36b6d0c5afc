"""The least that an agent on the openai SDK does: no log, no isolation and no retries of its own."""

import json
import subprocess
import sys

import openai

_SHOWN_BYTES = 20_000
_PARAMETERS = {"type": "object", "properties": {"command": {"type": "string"}}}
_TOOLS = [{"type": "function", "function": {"name": "bash", "parameters": _PARAMETERS}}]


def main(model: str) -> None:
    client = openai.OpenAI()
    history = [{"role": "user", "content": "Work."}]
    while True:
        reply = client.chat.completions.create(model=model, messages=history, tools=_TOOLS).choices[0].message
        if not reply.tool_calls:
            return
        history.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            command = json.loads(call.function.arguments)["command"]
            output = subprocess.run(["bash", "-c", command], capture_output=True).stdout
            shown = output[:_SHOWN_BYTES].decode()
            history.append({"role": "tool", "tool_call_id": call.id, "content": shown})


if __name__ == "__main__":
    main(sys.argv[1])
