from dataclasses import replace
from string import ascii_uppercase

from toolret_beir.commands.train.batches import draw_batches
from toolret_beir.commands.train.examples import TrainingJob, TrainingQuery
from toolret_beir.commands.train.windows import draw_windows
from toolret_beir.core.records import Query


def job(examples, **changes):
    settings = {"num_negatives": 10, "epochs": 1, "batch_size": 4, "seed": 0} | changes
    unused = dict.fromkeys(["base", "tool_text", "learning_rate", "max_length", "freeze", "blend"])
    return TrainingJob(examples=examples, instruction=False, **settings, **unused)


def example(name, source="one"):
    return TrainingQuery(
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
    graded = TrainingQuery(
        Query(id="q", text="q"), {"good": 1, "best": 2}, ["far", "near"], ["good", "best", "A"], taught
    )
    drawn = draw_windows(job([graded, *map(example, ascii_uppercase)], epochs=200), queries_each=3)
    lists = [(window.tools, order) for window in drawn for order in window.orders if order.query == "q"]
    for tools, order in lists:
        assert len(set(tools)) == len(tools) == 20
        assert {tools[place] for place in order.places} == set(tools) - {"A"}
        assert [tools[place] for place in order.barred] == ["A"] * ("A" in tools)
        assert [tools[place] for place in order.written] == ["best", "good", "near", "far"]
    assert any("A" in tools for tools, _ in lists)
    assert {order.places[0] for _, order in lists} == set(range(20))


def test_queries_whose_tools_are_rivals_share_a_list():
    pairs = ["aA", "bB", "cC", "dD"]
    examples = [replace(example(own), negatives=[rival]) for pair in pairs for own, rival in (pair, pair[::-1])]
    windows = draw_windows(job(examples), queries_each=2)
    assert {frozenset(order.query for order in window.orders) for window in windows} == set(map(frozenset, pairs))


def test_a_query_with_many_tools_leaves_each_other_query_one():
    greedy = replace(example("q"), grades=dict.fromkeys(ascii_uppercase, 1))
    [window] = draw_windows(job([greedy, *map(example, "abcdefghi")]), queries_each=10)
    assert [order.worth[0][0] for order in window.orders] == [1] * 10
