"""A scripted agent, run as a process: `agents_standin.py FOLDER exec|claude [ARGUMENTS]`.

It plays the next reply of FOLDER/script.json, and writes what it saw to FOLDER/calls.jsonl and
FOLDER/results.jsonl. The claude side follows the documented headless stream.
"""

import json
import os
import subprocess
import sys
import time

FOLDER, MODE, *ARGUMENTS = sys.argv[1:]


def record(name, value):
    with open(f"{FOLDER}/{name}.jsonl", "a") as file:
        file.write(json.dumps(value) + "\n")


def next_reply(**call):
    with open(f"{FOLDER}/script.json") as script, open(f"{FOLDER}/calls.jsonl") as calls:
        replies, made = json.load(script), len(calls.readlines())
    record("calls", call | {"pid": os.getpid(), "env": dict(os.environ)})
    return replies[min(made, len(replies) - 1)]


def as_command():
    reply = next_reply(prompt=sys.stdin.read())
    for path, content in reply.get("write", {}).items():
        with open(path, "w") as file:
            file.write(content)
    if reply.get("hang"):
        time.sleep(600)
    if "fail" in reply:
        sys.exit(reply["fail"])
    if usage := {name: reply[name] for name in ("tokens", "cost") if name in reply}:
        print("ronde-usage:", json.dumps(usage), file=sys.stderr)
    print(json.dumps(reply["data"]) if "data" in reply else reply.get("text", ""))


class Claude:
    def __init__(self):
        self.options = dict(word[2:].partition("=")[::2] for word in ARGUMENTS if "=" in word)
        self.tools = [tool for tool in self.options["tools"].split(",") if tool]
        self.reply = {}
        self.hooks = None
        self.count = 0

    def send(self, **message):
        print(json.dumps(message | {"session_id": "s"}), flush=True)

    def receive(self):
        message = json.loads(sys.stdin.readline() or sys.exit(0))
        if message.get("request", {}).get("subtype") == "interrupt":
            record("results", "interrupted")
            self.finish("error_during_execution", terminal_reason="aborted_streaming", errors=[])
        return message

    def ask(self, **request):
        self.count += 1
        self.send(type="control_request", request_id=f"c{self.count}", request=request)
        response = self.receive()["response"]
        assert response["request_id"] == f"c{self.count}"
        return response

    def finish(self, subtype, **fields):
        tokens = self.reply.get("tokens", 100)
        self.send(
            type="result",
            subtype=subtype,
            total_cost_usd=self.reply.get("cost", 0.01),
            usage={"input_tokens": 1, "output_tokens": 1},
            modelUsage={"m": {"inputTokens": tokens - 10, "outputTokens": 10}},
            **{"is_error": subtype != "success"} | fields,
        )
        sys.stdin.read()
        sys.exit(subtype != "success")

    def use(self, tool, given, act):
        usage = {"input_tokens": self.reply.get("tokens", 100), "output_tokens": 0}
        self.send(type="assistant", message={"id": f"m{self.count}", "usage": usage, "content": []})
        decision = self.ask(subtype="can_use_tool", tool_name=tool, input=given)["response"]
        if decision["behavior"] == "allow":
            assert decision["updatedInput"] == given
            output = {"stdout": act(), "interrupted": False}
            if self.hooks:
                (callback,) = self.hooks["PostToolUse"][0]["hookCallbackIds"]
                hook = self.ask(
                    subtype="hook_callback", callback_id=callback, input={"tool_response": output}
                )
                output = (
                    hook["response"].get("hookSpecificOutput", {}).get("updatedToolOutput", output)
                )
            record("results", output["stdout"])
        else:
            record("results", decision["message"])
        self.send(type="user", message={"role": "user", "content": []})

    def run(self):
        assert ARGUMENTS[:5] == [
            "-p",
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
        ]
        assert "--verbose" in ARGUMENTS
        assert self.options["permission-prompt-tool"] == "stdio"
        start = self.receive()
        self.hooks = start["request"]["hooks"]
        done = {"subtype": "success", "request_id": start["request_id"], "response": {}}
        self.send(type="control_response", response=done)
        user = self.receive()
        assert user["client_composed"] is True
        system = self.options.get("system-prompt") or self.options["append-system-prompt"]
        prompt = f"{system}\n\n{user['message']['content']}"
        reply = self.reply = next_reply(prompt=prompt, tools=self.tools, arguments=ARGUMENTS)
        print("a line that is not JSON")
        self.send(type="something_new", padding="x" * reply.get("padding", 0))
        init = {"tools": self.tools, "permissionMode": self.options["permission-mode"]}
        self.send(type="system", subtype="init", **init | reply.get("init", {}))
        assert self.ask(subtype="something_new")["subtype"] == "error"
        self.act(reply)
        if reply.get("hang"):
            self.receive()
        if "die" in reply:
            sys.exit(reply["die"])
        if "subtype" in reply:
            self.finish(reply["subtype"], errors=["it went wrong"])
        if "fail" in reply:
            self.finish("success", is_error=True, result=reply["fail"])
        if "data" in reply:
            self.ask(subtype="can_use_tool", tool_name="StructuredOutput", input=reply["data"])
            self.finish("success", result="", structured_output=reply["data"])
        self.finish("success", result=reply.get("text", ""))

    def act(self, reply):
        if "withdraw" in reply:
            request = {"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "ls"}}
            self.send(type="control_request", request_id="w", request=request)
            while not os.path.exists(reply["withdraw"]):
                time.sleep(0.01)
            self.send(type="control_cancel_request", request_id="w")
        for path in reply.get("read", ()):
            self.use("Read", {"file_path": path}, lambda path=path: _shell(f"cat {path}"))
        for line in reply.get("run", ()):
            self.use("Bash", {"command": line}, lambda line=line: _shell(line))
        for path, content in reply.get("write", {}).items():
            given = {"file_path": os.path.abspath(path), "content": content}
            self.use("Write", given, lambda given=given: _write(**given))


def _shell(line):
    return subprocess.run(line, shell=True, capture_output=True, text=True).stdout


def _write(file_path, content):
    with open(file_path, "w") as file:
        file.write(content)
    return "Done."


as_command() if MODE == "exec" else Claude().run()
