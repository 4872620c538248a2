from string import ascii_uppercase

from toolret_beir.core.records import Query
from toolret_beir.training.batches import draw_batches
from toolret_beir.training.examples import Example, TrainingJob
from toolret_beir.training.first import draw_windows


def job(examples, **changes):
    settings = {"num_negatives": 10, "epochs": 1, "batch_size": 4, "seed": 0} | changes
    unused = dict.fromkeys(["base", "tool_text", "learning_rate", "max_length", "freeze", "blend"])
    return TrainingJob(examples=examples, instruction=False, **settings, **unused)


def example(name, source="one"):
    return Example(
        Query(id=name, text=name, metadata={"sources": [{"source": source}]}), {name: 1}, [f"not {name}"], [name], {}
    )


def test_a_batch_holds_one_source_and_its_requests_in_pairs():
    batches = list(draw_batches(job([example(name, "odd" if n % 2 else "even") for n, name in enumerate("abcdefgh")])))
    assert [{row.query.text for row in batch[:4]} for batch in batches] == [set("aceg"), set("bdfh")]
    for batch in batches:
        assert [row.query.text.split() for row in batch] == [row.positives for row in batch]
        assert [len(row.positives) for row in batch] == [1, 1, 1, 1, 2, 2]


def test_a_list_is_ordered_by_grade_then_teacher_and_shown_shuffled():
    taught = {"good": 9.0, "near": 5.0, "far": -5.0, "best": 1.0}
    graded = Example(Query(id="q", text="q"), {"good": 1, "best": 2}, ["far", "near"], ["good", "best", "A"], taught)
    windows = [w for w in draw_windows(job([graded, *map(example, ascii_uppercase)], epochs=400)) if w.query == "q"]
    for window in windows:
        assert len(set(window.tools)) == len(window.order) <= 20
        assert "A" not in window.tools
        if len(window.tools) >= 4:
            assert [window.tools[place] for place in window.order[:4]] == ["best", "good", "near", "far"]
    assert {window.order[0] for window in windows} == set(range(20))
