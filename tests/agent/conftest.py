import pytest


@pytest.fixture
def traces(tmp_path, monkeypatch):
    """Everything of a streamed run that reached the store, the stream, a span or a model."""
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")

    def run(agent, question="?"):
        seen = list(agent.stream(question))
        result = seen[-1].result
        assert agent.replay(result.id) == result
        stored = [file.read_bytes() for file in tmp_path.glob("runs.sqlite*") if file.is_file()]
        traced = [span.to_json() for span in spans.get_finished_spans()]
        assert stored and traced
        return result, repr([stored, seen, result.steps, traced, agent.model.requests])

    return run
