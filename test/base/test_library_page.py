"""docs/library.md against the public names."""

import re
from pathlib import Path

import probdyn_ros


def test_every_public_name_resolves_and_is_documented(urdfs):
    page = (urdfs.parent / "docs" / "library.md").read_text(encoding="utf-8")
    for name in probdyn_ros.__all__:
        assert getattr(probdyn_ros, name) is not None
        assert f"`{name}" in page


def test_the_library_pages_examples_run(urdfs, monkeypatch, capsys):
    monkeypatch.chdir(urdfs.parent)
    page, names = Path("docs/library.md").read_text(encoding="utf-8"), {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    assert names["draws"].shape == (1000, 2)
    assert "joint2.cogging" in capsys.readouterr().out
