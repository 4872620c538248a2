"""The scripts that do not mark their words with spaces, as ranges for a regular expression."""

HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc\uff66-\uff9f"
# Korean has spaces, but joins its particles on.
HANGUL = "\u1100-\u11ff\uac00-\ud7af"
THAI_LAO_TIBETAN_BURMESE_KHMER = "\u0e01-\u0e4e\u0e81-\u0ece\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3"
