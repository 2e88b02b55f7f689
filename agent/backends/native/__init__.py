"""nifra's own agent, for any model that pydantic-ai can reach."""

from .loop import NativeBackend
from .tools import Call, Proposal, Tool, ToolSource

__all__ = ["Call", "NativeBackend", "Proposal", "Tool", "ToolSource"]
