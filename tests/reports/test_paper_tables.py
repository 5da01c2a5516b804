import csv
import io

import pytest

from zbench.reports.blocks import Grid, Heading, Note
from zbench.reports.renderers import csv as csv_report
from zbench.reports.renderers import latex


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("+cmd|x", "'+cmd|x"),
        ("a;=B1", "a;'=B1"),
        ("\r=1", "\\r=1"),
        ('a,"b"\nc', 'a,"b"\nc'),
        ("(= (color x0) RED)", "(= (color x0) RED)"),
        ("-0.25", "-0.25"),
        (-1 / 3, "-0.3333333333333333"),
        (True, "1"),
        (None, ""),
    ],
)
def test_csv_keeps_numbers_and_disarms_formulas(value, cell):
    text = csv_report.render_rows(["=name", "other"], [[value, 0]])
    assert list(csv.reader(io.StringIO(text))) == [["'=name", "other"], [cell, "0"]]


def test_latex_prints_names_as_they_are():
    name = "[a]\\input{x}_50%&$#^~--é中\n"
    blocks = [Heading("x\n\\y"), Grid(["arm", "gain"], [[name, "[-0.1, +0.2]"]]), Note("5%")]
    assert latex.render(blocks).splitlines()[2:] == [
        r"% x\textbackslash{}n\textbackslash{}y",
        r"\par\medskip\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"arm & gain \\",
        r"\midrule",
        r"{[}a{]}\textbackslash{}input\{x\}\_50\%\&\$\#\textasciicircum{}\textasciitilde{}-{}-"
        r"\'{e}{[}U+4E2D{]}\textbackslash{}n & [$-$0.1, +0.2] \\",
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip\noindent{\footnotesize 5\%\par}",
    ]
