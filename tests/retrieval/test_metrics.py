import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from toolret_beir.retrieval.metrics import score_queries

TOOLS = st.sampled_from("abcdefgh")
MEASURES = {"ndcg": "ndcg_cut", "recall": "recall", "precision": "P", "map": "map_cut"}


@given(
    st.dictionaries(TOOLS, st.integers(-1, 3), min_size=1).filter(lambda grades: max(grades.values()) > 0),
    st.lists(TOOLS, unique=True, min_size=1),
    st.integers(1, 10),
)
def test_each_metric_equals_trec_evals(grades, order, cutoff):
    run = {"q": {tool: float(-rank) for rank, tool in enumerate(order[:cutoff])}}
    names = {f"{measure}.{cutoff}" for measure in MEASURES.values()} | {"recip_rank"}
    found = pytrec_eval.RelevanceEvaluator({"q": grades}, names).evaluate(run)["q"]
    expected = {name: found[f"{measure}_{cutoff}"] for name, measure in MEASURES.items()}
    expected |= {"mrr": found["recip_rank"], "completeness": float(expected["recall"] == 1)}
    ours = score_queries({"q": grades}, {"q": order}, [cutoff])
    assert {name.partition("@")[0]: value for name, (value,) in ours.items()} == pytest.approx(expected)
