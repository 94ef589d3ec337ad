"""The agents that a loop can consult: one module for each back end."""

from importlib import import_module

from ronde.model.agent import Answer, Backend, Call

_BACKENDS = {
    "claude": ("claude", "ask"),
    "exec": ("command", "ask"),
    "anthropic": ("api", "ask_anthropic"),
    "openai": ("api", "ask_openai"),
    "ollama": ("api", "ask_ollama"),
}


async def ask(agent: str, call: Call) -> Answer:
    """`agent` is the value of `--agent`."""
    name, _, argument = agent.partition(":")
    module, function = _BACKENDS[name]
    backend: Backend = getattr(import_module(f"ronde.agents.{module}"), function)
    return await backend(argument, call)
