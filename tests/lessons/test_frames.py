import pandas as pd

from contextlab.views.frames import frame_table


def test_whole_numbers_are_grouped_and_nothing_else_is_touched():
    columns = {"a": [175917, 5], "b": pd.Series([128000, float("nan")], dtype=object)}
    table = frame_table(pd.DataFrame(columns | {"c": [0.5, 1.25], "d": ["<b>7731", True]}))
    for cell in ("175,917", "128,000", "", "0.50", "&lt;b&gt;7731", "True"):
        assert f"<td>{cell}</td>" in table


def test_a_last_column_of_sentences_is_set_as_text():
    sentence = "the definition of every tool on offer"
    assert "cl-ends-in-words" in frame_table(pd.DataFrame([(1, sentence)]))
    for others in ([(1, "kept")], [(sentence, sentence)], []):
        assert "cl-ends-in-words" not in frame_table(pd.DataFrame(others))
