import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from nifra.agent import protocol as p
from nifra.agent.host import Host

from .scripted import Scripted

pytestmark = pytest.mark.anyio


async def outcome_with(processor, root, monkeypatch):
    async def step(turn):
        await turn.emit(p.ToolStarted("CONTENT", "execute", "CONTENT", "CONTENT"))
        await turn.approve("execute", "CONTENT", "CONTENT")
        await turn.emit(p.ToolCompleted("CONTENT", False, "CONTENT"))

    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(processor)
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    async with Host(root, Scripted(step)) as host:
        return await (await host.create()).run("CONTENT")


async def test_spans_nest_and_hold_no_content(tmp_path, monkeypatch):
    exporter = InMemorySpanExporter()
    await outcome_with(SimpleSpanProcessor(exporter), tmp_path, monkeypatch)
    tool, step, run = spans = exporter.get_finished_spans()
    assert [s.name for s in spans] == ["nifra.agent.tool", "nifra.agent.step", "nifra.agent.run"]
    assert (tool.parent, step.parent) == (step.context, run.context)
    assert not tool.status.is_ok and run.attributes["nifra.status"] == "completed"
    assert not any("CONTENT" in span.to_json() for span in spans)


@pytest.mark.parametrize("hook", ["on_start", "on_end"])
async def test_a_broken_processor_fails_no_run(tmp_path, monkeypatch, hook):
    broken = type("Broken", (SpanProcessor,), {hook: lambda *_, **__: 1 / 0})()
    assert (await outcome_with(broken, tmp_path, monkeypatch)).status == "completed"
