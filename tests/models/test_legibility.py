import json

import pytest

import toolret_beir as tb
from tests.helpers.samples import GRANITE, MINILM, Converted, apigen_row, convert_rows, tool
from toolret_beir.core.records import Query, Tool
from toolret_beir.models.files import find_model
from toolret_beir.models.legibility import Illegible, suits_english_model

OTHER_SCRIPTS = [
    "查询两个车站之间的余票",
    "明日の天気を教えてください",
    "서울에서 부산까지 가는 기차를 예약해 줘",
    "Найди мне билеты на поезд до Казани",
    "احجز لي طاولة لشخصين هذا المساء",
    "कल दिल्ली का मौसम कैसा रहेगा",
    "พรุ่งนี้อากาศที่เชียงใหม่เป็นอย่างไร",
]
ENGLISH = ["Book a café in São Paulo 🙂", "Find α, β and γ", "", "Rotate the kubeconfig — now…"]
CHINESE_TOOLS = {
    "get_tickets": "查询两个车站之间的火车余票和票价",
    "get_recipe": "根据菜名查询做法和所需食材",
    "get_fortune": "根据出生时间排出八字命盘",
    "get_card": "按名称搜索游戏卡牌的效果",
    "get_trends": "获取视频网站今天的热门榜单",
}


def queries(texts):
    return [Query(id="", text=text) for text in texts]


def illegible(model, texts):
    return Illegible.to(find_model(model), [], queries(texts)).queries.tolist()


def test_an_english_model_reads_latin_letters_alone():
    assert illegible(MINILM, OTHER_SCRIPTS + ENGLISH) == [True] * len(OTHER_SCRIPTS) + [False] * len(ENGLISH)


def test_a_tokenizer_of_bytes_does_not_hide_it(tiny_chat_model):
    assert illegible(tiny_chat_model, [OTHER_SCRIPTS[0], *ENGLISH]) == [True] + [False] * len(ENGLISH)


def test_escapes_in_json_do_not_hide_it():
    escaped = Tool(id="", text=json.dumps(tool("get_train_tickets", "查询火车余票", "first_station", "last_station")))
    assert Illegible.to(find_model(MINILM), [escaped], []).tools.tolist() == [True]


@pytest.mark.parametrize(
    ("text", "count", "suits"),
    [
        (OTHER_SCRIPTS[0], 1, True),
        (OTHER_SCRIPTS[0], 5, False),
        ("Storniere bitte meine Bestellung und erstatte den Betrag zurück", 50, False),
        ("Quiero cambiar la dirección de entrega del último pedido", 50, False),
        ("Restart the nginx pods and tail their kubelet logs", 50, True),
    ],
)
def test_the_default_follows_the_language(text, count, suits):
    texts = [text] * count + ["Will it rain here before the weekend?"] * (100 - count)
    assert suits_english_model(find_model(MINILM), [], queries(texts)) == suits


@pytest.fixture
def chinese(tmp_path):
    tools = [tool(name, description) for name, description in CHINESE_TOOLS.items()]
    rows = [apigen_row("明天北京到上海还有票吗", tools[0], tools), apigen_row("红烧肉怎么做", tools[1], tools)]
    return convert_rows(tmp_path, rows, splits="train=1").folder


@pytest.mark.slow
def test_the_multilingual_default_reads_them_all(chinese, multilingual, tmp_path, caplog):
    assert not any(illegible(multilingual, OTHER_SCRIPTS + ENGLISH))
    tb.mine_negatives(chinese, num_negatives=4)
    found = Converted(chinese)
    assert found.manifest["negatives"]["mined"]["model"]["name"] == multilingual
    assert [(row["positives"][0]["rank"], row["suspects"]) for row in found.negatives().values()] == [(1, [])] * 2
    tb.train(chinese, tmp_path / "model", keep_best=False)
    assert find_model(tmp_path / "model").note.base_model.name == multilingual
    caplog.clear()
    caplog.set_level("INFO", "toolret_beir")
    sampled = convert_rows(tmp_path / "sampled", [apigen_row(text) for text in OTHER_SCRIPTS], sample=2)
    assert (len(sampled.queries), f"the model is {multilingual}" in caplog.text) == (2, True)


def test_a_named_model_that_cannot_read_most_of_it_is_refused(chinese, tiny_reranker, tmp_path):
    message = f"cannot read the script of 5 tools.* {GRANITE}"
    with pytest.raises(tb.ToolretError, match=message):
        tb.mine_negatives(chinese, model=MINILM)
    with pytest.raises(tb.ToolretError, match=message):
        tb.search(chinese, "红烧肉怎么做", retriever=MINILM)
    with pytest.raises(tb.ToolretError, match=message):
        tb.train(chinese, tmp_path / "model", model=MINILM, num_negatives=0)
    with pytest.raises(tb.ToolretError, match=r"--reranker cross-encoder/mmarco"):
        tb.search(chinese, "红烧肉怎么做", retriever="bm25", reranker=tiny_reranker)


def test_evaluating_measures_such_a_model_and_says_so(chinese, caplog):
    assert tb.evaluate(chinese, split="train", retriever=MINILM).queries == 2
    assert "cannot read the script of 5 tools and 2 queries" in caplog.text


def test_a_few_such_tools_are_compared_by_their_words(built_demo, tmp_path):
    tools = [tool(name, description) for name, description in CHINESE_TOOLS.items()]
    others = [json.loads(row["text"]) for row in Converted(built_demo).tools.values()][:40]
    rows = [apigen_row("明天北京到上海还有票吗", tools[0], tools + others), *(apigen_row(text) for text in ENGLISH[:2])]
    found = convert_rows(tmp_path, rows, splits="train=1")
    tb.mine_negatives(found.folder, model=MINILM)
    [row] = [row for query, row in found.negatives().items() if found.queries[query]["text"].startswith("明天")]
    assert row["suspects"] == []
