"""The build runs a chapter again exactly when its result may have changed."""

import shutil
from pathlib import Path

import nbformat
import pytest

import timemarch
from tests.book.building import build, small_book, write_notebook
from timemarch_book.site.runs import environment_key


def test_only_what_may_have_changed_is_run_again(tmp_path):
    package = tmp_path / "site" / "timemarch"
    shutil.copytree(Path(timemarch.__file__).parent, package)
    (package / "answer.py").write_text("ANSWER = 'the first answer'")
    asks = "from timemarch.answer import ANSWER; print(ANSWER)"
    (book := tmp_path / "Zoë's book").mkdir()
    small_book(book, one=[asks], two=["print(2)"])

    def executed():
        result = build(book, PYTHONPATH=str(package.parent))
        assert result.returncode == 0, result.stdout
        return [name for name in ("one", "two") if f"{name} ran in" in result.stdout]

    def page():
        return (book / "_build/html/one.html").read_text(encoding="utf-8")

    assert executed() == ["one", "two"]
    write_notebook(book / "one.ipynb", [asks], title="New words")
    write_notebook(book / "two.ipynb", ["print(3)"])
    assert executed() == ["two"]
    assert "New words" in page() and "the first answer" in page()

    (package / "answer.py").write_text("ANSWER = 'a better answer'")
    assert executed() == ["one", "two"]
    assert "a better answer" in page()


def test_new_pins_outdate_every_run(tmp_path):
    (tmp_path / "requirements.txt").write_text("numpy==2.3.5")
    before = environment_key(tmp_path)
    assert environment_key(tmp_path) == before
    (tmp_path / "requirements.txt").write_text("numpy==2.4.6")
    assert environment_key(tmp_path) != before


@pytest.mark.parametrize(("folder", "counts"), [("site", True), ("_vendor", False)])
def test_a_library_counts_unless_it_is_vendored(tmp_path, monkeypatch, folder, counts):
    before = environment_key(tmp_path)
    record = tmp_path / folder / "extra-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: extra\nVersion: 1\n", encoding="utf-8")
    monkeypatch.syspath_prepend(record.parent)
    assert (environment_key(tmp_path) != before) == counts


def test_a_warning_fails_the_second_build_too(tmp_path):
    small_book(tmp_path, one=["1"])
    write_notebook(tmp_path / "one.ipynb", ["1"], title="A [dead link](nowhere.md)")
    for result in (build(tmp_path), build(tmp_path)):
        assert result.returncode == 1 and "nowhere" in result.stdout


def test_a_failed_build_leaves_no_report_in_the_site(tmp_path):
    small_book(tmp_path, one=["1 / 0"])
    # This notebook is left to MyST-NB, which is what writes the reports.
    notebook = nbformat.read(tmp_path / "one.ipynb", as_version=4)
    notebook.metadata["mystnb"] = {"execution_mode": "force"}
    nbformat.write(notebook, tmp_path / "one.ipynb")
    result = build(tmp_path, "--keep-going")
    assert result.returncode == 1 and "ZeroDivisionError" in result.stdout
    assert (tmp_path / "_build/html/one.html").exists()
    assert not (tmp_path / "_build/html/reports").exists()
