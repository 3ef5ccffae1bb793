import pandas as pd
import pytest
import torch

import otdabench as ob
from otdabench_plugins.datasets import reviews, texts
from otdabench_plugins.datasets.arrays import ArrayFiles

TEXTS = ["good film", 'Good,\n"film"', "film good", "bad"]


@pytest.fixture
def table(tmp_path):
    frame = pd.DataFrame({"text": TEXTS, "stars": [5, 4, 5, 1], "label": [1, 1, 1, 0]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def rows_of(path, **options):
    return ArrayFiles(path=path, **options).load(path.parent).train.inputs.read()


def test_hashed_rows_share_what_their_words_and_pairs_share(table):
    rows = rows_of(table)
    assert rows.shape == (4, 5000)
    assert (rows @ rows[0]).tolist() == pytest.approx([1, 1, 2 / 3, 0])


def test_other_columns_count_only_if_they_are_named(table):
    assert "stars" in ArrayFiles(path=table).load(table).notes[0]
    rows = rows_of(table, text="text", features="stars", dimensions=8)
    assert (rows.shape, rows[:, -1].tolist()) == ((4, 9), [5, 4, 5, 1])


def test_doubtful_text_is_refused(table):
    table.write_text("review,label\nnot bad,1\n,0\n")
    with pytest.raises(ob.InputError, match="`text: 'review'`"):
        rows_of(table)
    with pytest.raises(ob.InputError, match="line 3 has no text"):
        rows_of(table, text="review")
    table.write_text("text,links,label\n0.5,3,1\n")
    with pytest.raises(ob.InputError, match="holds numbers"):
        rows_of(table)
    assert rows_of(table, features="*").tolist() == [[0.5, 3]]


def test_a_sentence_encoder_is_run_once(table, tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    monkeypatch.setenv("OTDABENCH_CACHE_DIR", str(tmp_path / "cache"))
    (folder := tmp_path / "encoder").mkdir()
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngood\nbad\nfilm\n")
    sizes = {"hidden_size": 12, "intermediate_size": 12, "num_hidden_layers": 1, "vocab_size": 8}
    model = transformers.BertModel(transformers.BertConfig(**sizes)).eval()
    model.save_pretrained(folder)
    rows = rows_of(table, encoder=str(folder))
    mean = model(torch.tensor([[2, 6, 3]])).last_hidden_state[0].mean(dim=0)
    torch.testing.assert_close(rows[3], mean / mean.norm(), atol=1e-4, rtol=0)
    monkeypatch.setattr(texts, "_embedded", lambda *_: pytest.fail("it was encoded again"))
    assert torch.equal(rows_of(table, encoder=str(folder)), rows)


def test_the_reviews_are_read_from_their_loose_xml(publish, archive, tmp_path):
    review = (
        b"<review>\n<rating>\n5.0\n</rating>\n<title>\n%s\n</title>\n<reviewer>\nA\x1a\xe9\n"
        b"</reviewer>\n<review_text>\nPots & pans &lt; 3\n</review_text>\n</review>\n"
    )
    members = {
        f"sorted_data_acl/{domain}/{label}.review": 2 * (review % label.encode())
        for domain in ("books", "dvd", "electronics", "kitchen_&_housewares")
        for label in ("positive", "negative")
    }
    publish(reviews.Books, archive("tar", members)).fetch(tmp_path)
    stored = pd.read_csv(tmp_path / "amazon-reviews" / "kitchen.csv")
    assert stored.iloc[-1].tolist() == ["positive\nPots & pans < 3", "positive"]
    domain = reviews.Kitchen().load(tmp_path)
    assert (domain.classes, domain.train.labels.tolist()) == (
        ["negative", "positive"],
        [0, 0, 1, 1],
    )
    assert domain.notes == ["4 reviews in place of 2,000"]
