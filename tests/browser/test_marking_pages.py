"""The lecturer's page of written answers, opened from the disk with no network."""

from tests.grader.samples import answered, saved, write_master
from timemarch_grader.intake.master import read_master
from timemarch_grader.intake.roster import Student
from timemarch_grader.intake.submission import read_submission
from timemarch_grader.marks.folder import Folder
from timemarch_grader.marks.scoring import Marks
from timemarch_grader.reports.spreadsheets import write_reports

ANSWERS = {
    "a": r"$\def\frac#1#2{}$ $\href{javascript:x()}{y}$ $\mmlToken{mi}[href='a']{y}$ "
    "<script>document.title = 'taken'</script>",
    "b": r"$$\boldsymbol{y}_1 = \frac{a_1}{b_1}$$",
}


def test_formulas_are_typeset_and_nothing_else_takes_effect(browser, tmp_path):
    master = read_master(write_master(tmp_path / "1-decay.ipynb"))

    def work_of(student):
        notebook = answered(master, student.id, q3=ANSWERS[student.id])
        return read_submission(saved(notebook), master)

    results = {Student(name, "Some One"): Marks() for name in ANSWERS}
    write_reports(Folder(tmp_path, print), master, results, [], work_of)
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "answers" / "q3.html").as_uri())
        page.wait_for_selector("#student-b svg [data-mml-node=mfrac]")
        assert page.locator("#student-a mjx-container").count() == 3
        assert page.locator("article a, #student-b [data-mjx-error]").count() == 0
        assert "<script>" in page.inner_text("#student-a")
        assert page.title() == "1-decay: q3"
