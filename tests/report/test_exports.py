import csv
import io
from html import escape
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bench.core.text import printable
from bench.report.page import ReportTable
from bench.report.render.exports import as_csv, as_latex, as_markdown
from bench.report.render.figures import bars, confusion, learning_curves
from bench.report.render.forest import ForestRow, forest
from bench.report.render.svg import Scale
from bench.results.spreadsheet import unguard

names = st.text("ab1 _*`[]()<>&|\\#!~$=+-@:/.\"'\n\x00;{}%^", min_size=1, max_size=14).map(
    lambda t: f"{t}x".strip()
)


@given(names)
def test_a_markdown_cell_renders_as_its_own_text(name):
    html = (
        MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(ReportTable("t", ["h"], [[name]])))
    )
    expected = escape(printable(name).strip(), quote=False).replace('"', "&quot;")
    assert f"<td>{expected}</td>" in html


@given(names)
def test_a_csv_cell_is_no_formula_and_can_be_read_back(name):
    _, (cell,) = csv.reader(io.StringIO(as_csv(ReportTable("t", ["h"], [[name]])), newline=""))
    assert cell[0] not in "=+-@"
    assert unguard(cell) == name


def test_latex_specials_are_escaped():
    text = as_latex(ReportTable("t", ["a_b", "n"], [["[x] \\input{y} 5% & $#~^", "<0.001"]], caption="50%"))
    cell = r"{[}x] \textbackslash{}input\{y\} 5\% \& \$\#\textasciitilde{}\textasciicircum{}"
    assert cell + r" & \textless{}0.001 \\" in text.splitlines()
    assert r"\caption{50\%}" in text
    assert r"\begin{tabular}{lr}" in text


def test_a_latex_table_has_a_label_minus_signs_and_room():
    def latex(figures):
        return as_latex(ReportTable("t", ["h"] * (figures + 1), [["-1a", *["-0.1 to -2"] * figures]], 1, "c"))

    assert r"-1a & $-$0.1 to $-$2 \\" in latex(1) and r"\label{tab:t}" in latex(1)
    assert ["table*" in latex(figures) for figures in (1, 5, 9)] == [False, True, True]
    assert ["scriptsize" in latex(figures) for figures in (1, 5, 9)] == [False, False, True]
    assert "{lp{" in as_latex(ReportTable("t", ["h", "h"], [["name", "long text " * 9]], 2))


def test_a_simulated_csv_says_so():
    assert as_csv(ReportTable("t", ["h"], [["x"]]), simulated=True).split() == ["h,data", "x,simulated"]


@given(names)
def test_figures_are_well_formed_and_hold_no_elements_of_the_users(name):
    drawn = [
        forest([ForestRow(name, 0.6, (0.5, 0.7), {name: 0.6})], (name, 0.5), name, 920),
        bars({name: -1.0, "zero": 0.0}, name, 340),
        confusion(name, [[1, 0], [0, 0]], [name, "b"]),
        learning_curves(name, [{"train": [0.7], "validation": []}]),
    ]
    allowed = {"svg", "text", "title", "line", "circle", "rect", "polyline", "polygon"}
    for svg in drawn:
        assert {node.tag.partition("}")[2] for node in ElementTree.fromstring(svg).iter()} <= allowed


@given(st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=5))
def test_a_scale_holds_all_its_values(values):
    scale = Scale.over(values, 10, 310)
    assert 2 <= len(scale.ticks) <= 8
    assert all(9.9 <= scale(value) <= 310.1 for value in values)


def test_a_forest_puts_estimates_where_its_axis_says():
    svg = ElementTree.fromstring(forest([ForestRow("m", 0.8, (0.6, 1.0))], ("chance", 0.5), "score", 920))
    ticks = {node.text: node.get("x") for node in svg.iterfind("{*}text")}
    assert svg.find("{*}circle").get("cx") == ticks["0.8"]
    assert svg.find("{*}line[@stroke-dasharray]").get("x1") == ticks["0.5"]
    bar = svg.find("{*}line[@stroke-linecap]")
    assert (bar.get("x1"), bar.get("x2")) == (ticks["0.6"], ticks["1"])
