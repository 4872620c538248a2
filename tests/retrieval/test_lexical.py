import unicodedata

import bm25s
import numpy as np
import pytest

from toolret_beir.retrieval.lexical import LexicalIndex, LexicalRanker

PAIRS = {
    "Chinese": [
        ("明天杭州会下雨吗", "查看城市是否下雨"),
        ("帮我订一张火车票", "购买火车票"),
        ("我的猫病了", "给猫挂号"),
    ],
    "Japanese": [
        ("明日の天気を教えて", "都市の天気を返します"),
        ("ﾎﾃﾙを探して", "ホテルの空室検索"),
        ("to PDF", "画像をpdfへ変換"),
    ],
    "Thai": [
        ("พรุ่งนี้ฝนจะตกไหม", "บอกว่าฝนจะตกที่เมืองใด"),
        ("ช่วยจองโรงแรมให้หน่อย", "ค้นหาและจองโรงแรม"),
        ("แปลข้อความนี้", "แปลข้อความเป็นภาษาอื่น"),
    ],
    "Korean": [
        (unicodedata.normalize("NFD", "내일 날씨가 어때"), "도시의 날씨를 조회"),
        ("호텔을 예약해줘", "호텔 빈방 검색"),
        ("환율이 궁금해", "오늘의 환율 조회"),
    ],
    "Hindi": [
        ("कल का मौसम", "शहर का मौसम बताता है"),
        ("पानी कितना है", "टंकी में पानी मापता है"),
        ("गाना चलाओ", "कोई गाना बजाता है"),
    ],
}


@pytest.mark.parametrize("language", PAIRS)
def test_each_script_finds_its_tools(language):
    queries, tools = zip(*PAIRS[language], strict=True)
    rankings = LexicalRanker(LexicalIndex(tools), queries).search(np.arange(3), 1)
    assert [ranking.tools[0] for ranking in rankings] == [0, 1, 2]


@pytest.mark.parametrize("tokenizer", ["default", "stem", str.split])
@pytest.mark.parametrize(("tool_form", "query_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_letter_matches_whether_or_not_it_is_decomposed(tokenizer, tool_form, query_form):
    tools = [unicodedata.normalize(tool_form, text) for text in ("Trams in Bern", "Trams in Zürich")]
    ranker = LexicalRanker(LexicalIndex(tools, tokenizer), [unicodedata.normalize(query_form, "Zürich")])
    assert ranker.search(np.arange(1), 2)[0].tools.tolist() == [1]


def test_an_english_query_scores_as_with_bm25s_whatever_else_is_there():
    tools, options = (
        ["Forecasts rain 预报城市的降雨和气温", "Measures rain in a garden", "Bakes bread"],
        {"stopwords": "en", "show_progress": False},
    )
    theirs = bm25s.BM25()
    theirs.index(bm25s.tokenize(tools, **options), show_progress=False)
    ours = LexicalRanker(LexicalIndex(tools), ["降雨", "The rain"])
    assert ours.score(1, np.arange(3)) == pytest.approx(theirs.get_scores(["rain"]), abs=1e-6)
    assert ours.search(np.arange(1), 3)[0].tools.tolist() == [0]


def test_queries_that_share_no_word_with_the_tools_get_a_warning(caplog):
    LexicalRanker(LexicalIndex(["Forecasts rain"]), ["rain", "明天"]).warn_if_few_match()
    assert "share no word" not in caplog.text
    LexicalRanker(LexicalIndex(["Forecasts rain"]), ["rain", "明天", "下雨"]).warn_if_few_match()
    assert "2 of 3 queries share no word" in caplog.text
