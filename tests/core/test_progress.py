import logging

from toolret_beir.core import progress


def test_a_long_stage_reports_its_time_left(monkeypatch, caplog):
    clock = iter([0, 0.5, 30, 31, 60])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(clock))}))
    with caplog.at_level(logging.INFO, "toolret_beir"), progress.track("Embedding", 100) as advance:
        for amount in (1, 24, 1, 24):
            advance(amount)
    assert caplog.messages == ["Embedding: 25%, 0:01:30 left", "Embedding: 50%, 0:01:00 left"]
