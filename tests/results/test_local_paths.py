import pytest
from hypothesis import given
from hypothesis import strategies as st

from otdabench.results.local_paths import shortened


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("run /home/a/s.yaml --plugin '/home/a/my code/p.py'", "run s.yaml --plugin 'p.py'"),
        ("cannot read /Users/Ann Lee/x.npz: it is in a/b", "cannot read x.npz: it is in a/b"),
        (r"No such file: 'C:\\Users\\a\\x.npz'", "No such file: 'x.npz'"),
        ("run /data/a.yaml Other/b.yaml", "run a.yaml Other/b.yaml"),
        ("see file:///home/a/x.npz", "see x.npz"),
        (r"run C:\Users\a\s.yaml", "run s.yaml"),
        ("path=/srv/data/lab/ (~/code/p.py:3)", "path=lab/ (p.py:3)"),
    ],
)
def test_an_absolute_path_keeps_its_last_name(text, short):
    assert shortened(text) == short


@pytest.mark.parametrize(
    "text",
    [
        "run reports/timing/suite.yaml --task 'office31/amazon -> office31/*'",
        "fetch https://example.org/data/a.zip",
        "1 / 2, a/b/c, 'a'/'b' and/or 'c/d'",
        "</script> ./a/b.py ../a/b.py",
    ],
)
def test_other_text_stays(text):
    assert shortened(text) == text


@given(st.text("/ab 'C:\\~=", max_size=30))
def test_a_packed_text_reads_as_the_folders_does(text):
    assert shortened(shortened(text)) == shortened(text)
