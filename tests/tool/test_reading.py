"""Workbooks and logs through the tool, and each remedy that a reader's error advises."""

import gzip
import json
import random
import zipfile
from datetime import datetime, timedelta

from table_support import QUICK, ToolCase, made_rows, rows_of

RELATIONSHIP_URI = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NUMBER_FORMATS = {"date": 14, "percent": 10, "stamp": 164, "padded": 165, "duration": 166, "measure": 167}
FORMAT_CODES = {164: r"dd\.mm\.yyyy\ hh:mm", 165: "000", 166: "[h]:mm", 167: "[Red]0.0 &quot;mm/h&quot;"}


def make_cell(reference, value):
    """`value` is text, a number, (number, format name), or the end of a cell's XML in bytes."""
    if isinstance(value, bytes):
        return f'<c r="{reference}" {value.decode()}</c>'
    if isinstance(value, str):
        return f'<c r="{reference}" t="inlineStr"><is><t>{value}</t></is></c>'
    number, style = (value[0], list(NUMBER_FORMATS).index(value[1]) + 1) if isinstance(value, tuple) else (value, 0)
    return f'<c r="{reference}" s="{style}"><v>{number}</v></c>'


def make_sheet(rows, first_column="A", merges=()):
    body = "".join(
        f'<row r="{number}">'
        + "".join(make_cell(f"{chr(ord(first_column) + index)}{number}", value)
                  for index, value in enumerate(row) if value is not None)
        + "</row>" for number, row in enumerate(rows, 1))
    merged = "".join(f'<mergeCell ref="{reference}"/>' for reference in merges)
    return f"<worksheet><sheetData>{body}</sheetData><mergeCells>{merged}</mergeCells></worksheet>"


def make_relationships(links):
    return "<Relationships>" + "".join(
        f'<Relationship Id="r{index}" Type="{RELATIONSHIP_URI}/{kind}" Target="{target}"/>'
        for index, (kind, target) in enumerate(links)) + "</Relationships>"


class ReadingCase(ToolCase):
    def write_workbook(self, sheets, strings="", is_1904=False):
        """Writes book.xlsx. `sheets` maps names to XML; a name that starts with _ is hidden."""
        entries = "".join(f'<sheet name="{name}" r:id="r{index}" state="{"hidden" if name[0] == "_" else "visible"}"/>'
                          for index, name in enumerate(sheets))
        links = [("worksheet", f"/xl/sheet{index}.xml") for index in range(len(sheets))]
        codes = "".join(f'<numFmt numFmtId="{key}" formatCode="{code}"/>' for key, code in FORMAT_CODES.items())
        styles = "".join(f'<xf numFmtId="{key}"/>' for key in (0, *NUMBER_FORMATS.values()))
        with zipfile.ZipFile(self.folder / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("_rels/.rels", make_relationships([("officeDocument", "xl/workbook.xml")]))
            archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{RELATIONSHIP_URI}"><workbookPr '
                             f'date1904="{int(is_1904)}"/><sheets>{entries}</sheets></workbook>')
            archive.writestr("xl/_rels/workbook.xml.rels",
                             make_relationships([*links, ("styles", "styles.xml"), ("sharedStrings", "strings.xml")]))
            archive.writestr("xl/styles.xml",
                             f"<styleSheet><numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>")
            archive.writestr("xl/strings.xml", f'<x:sst xmlns:x="urn:x">{strings}</x:sst>')
            for index, sheet in enumerate(sheets.values()):
                archive.writestr(f"xl/sheet{index}.xml", sheet)

    def inspect(self, *arguments):
        return {column["name"]: column for column in self.result("inspect", *arguments)["columns"]}


class Workbooks(ReadingCase):
    def test_workbook_gives_the_model_of_its_csv(self):
        rows = made_rows(40, 2)
        cells = [["Growth runs"], [], list(rows[0]), *(list(row.values()) for row in rows)]
        self.write_workbook({"_old": make_sheet([["y"], [1]]), "Empty": make_sheet([]),
                             "Runs": make_sheet(cells, "C", ["C1:G1"])})
        self.assertEqual(self.fit(*QUICK, target="book.xlsx")["results"], self.fit(*QUICK)["results"])
        self.assertEqual(list(self.inspect("book.xlsx", "--sheet", "_OLD")), ["y"])
        self.assertEqual(list(self.inspect("book.xlsx", "--sheet", 1)), ["y"])
        self.assertEqual(list(self.inspect("book.xlsx#_old", "--sheet", "Runs")), ["y"])
        self.assertEqual(self.fit(*QUICK, target="book.xlsx#Runs")["results"], self.fit(*QUICK)["results"])
        self.assert_refused(1, ["--sheet is x", "_old (hidden), Empty, Runs"], "inspect", "book.xlsx", "--sheet", "x")

    def test_formats_give_dates_percentages_and_ids(self):
        for is_1904, day in ((False, 46392), (True, 44930)):  # 5 January 2027
            row = [(day, "date"), (day + 0.75, "stamp"), (1.5, "duration"), (0.07, "percent"), (1.234, "measure"), "0,5"]
            self.write_workbook({"A": make_sheet([["day", "start", "length", "yield", "speed", "typed"], row])},
                                is_1904=is_1904)
            columns = self.inspect("book.xlsx")
            self.assertEqual([column["min"] for column in columns.values()],
                             [1799107200, 1799172000, 129600, 7, 1.234, 0.5])
            self.assertEqual(columns["yield"]["unit"], "%")
            self.assertEqual(self.inspect("book.xlsx", "--decimal", "comma")["speed"]["min"], 1.234)

    def test_strings_booleans_and_formulas(self):
        strings = "<x:si><x:r><x:t>sp</x:t></x:r><x:r><x:t>eed</x:t></x:r><x:rPh><x:t>no</x:t></x:rPh></x:si>"
        self.write_workbook({"A": make_sheet([
            ["run", b't="s"><v>0</v>', "power", "gap", "twinned"],
            [(7, "padded"), b"><f>1/2</f><v>0.5</v>", 0.5, 0.5, b't="b"><v>1</v>'],
            [(8, "padded"), b"><f>1/4</f><v/>", b't="e"><v>#DIV/0!</v>', 0.5, b't="b"><v>0</v>']])}, strings)
        result = self.result("inspect", "book.xlsx")
        self.assertEqual([column["missing"] for column in result["columns"]], [0, 1, 1, 0, 0])
        self.assertIn("first in B3", result["notes"][0])
        self.assertIn("#DIV/0! in C3", result["notes"][1])
        self.fit(*QUICK)
        self.assertEqual([(row["run"], row["twinned"]) for row in self.predict(table="book.xlsx")],
                         [("007", "TRUE"), ("008", "FALSE")])

    def test_merged_cells(self):
        self.write_workbook({"A": make_sheet(
            [["lot", "heater", None, "crystal", None, "Results"], [None, "top", "bottom", "top", "bottom", "y"],
             [7, 1, 2, 3, 4, 5], [None, 2, 3, 4, 5, 6]], merges=["A1:A2", "B1:C1", "D1:E1", "A3:A4"])})
        columns = self.inspect("book.xlsx")
        self.assertEqual(list(columns), ["lot", "heater top", "heater bottom", "crystal top", "crystal bottom", "y"])
        self.assertEqual(columns["lot"]["missing"], 0)
        self.write_workbook({"A": make_sheet([["run", "rate", None], [None, "g/mm", "g/s"], ["A", 1, 2]],
                                             merges=["A1:A2", "B1:C1"])})
        self.assertEqual(list(self.inspect("book.xlsx")), ["run", "rate (g/mm)", "rate (g/s)"])

    def test_oversized_and_damaged_workbooks_are_refused(self):
        self.write_workbook({"A": " " * (30 << 20)})
        self.assert_refused(1, ["limit of 100 times"], "inspect", "book.xlsx")
        self.write_workbook({"A": make_sheet([[b't="s"><v>0</v>']] * 100)}, f"<si><t>{'a' * (1 << 20)}</t></si>")
        self.assert_refused(1, ["limit of 100 times"], "inspect", "book.xlsx")
        self.write_workbook({"A": "<worksheet><sheetData>"})
        self.assert_refused(1, ["sheet0.xml is damaged"], "inspect", "book.xlsx")
        (self.folder / "cut.xlsx").write_bytes((self.folder / "book.xlsx").read_bytes()[:200])
        self.assert_refused(1, ["incomplete"], "inspect", "cut.xlsx")
        with zipfile.ZipFile(self.folder / "other.zip", "w") as archive:
            archive.writestr("a.csv", "a\n1\n")
        self.assert_refused(1, ["not an .xlsx workbook"], "inspect", "other.zip")


class Remedies(ReadingCase):
    def test_each_advised_option_reads_the_file(self):
        words = b"a,b\n1,2\n3,lost\n5,6\n7,8\n"
        for content, remedy, name, maximum in (
                (b"a;b\n1,234;5\n", ["--decimal", "comma"], "a", 1.234),
                (b"a;b\n1,234;5\n", ["--decimal", "point"], "a", 1234),
                (b"a,b\n03/04/2026,5\n", ["--dates", "dmy"], "a", 1775174400),
                (words, ["--missing", "lost"], "b", 8),
                (words, ["--text", "b"], "a", 7),
                (b"a,a\n1,2\n", ["--names", "a,b"], "b", 2),
                (b"A,1,2\nB,3,4\n", ["--header-line", "0"], "column2", 3),
                (b"A,1,2\nB,3,4\n", ["--header-line", "1"], "1", 3),
                (b"aa,x,y\nbb,p,q\n1,2,3\n", ["--header-line", "2"], "p", 2),
                (b"stamp,x,y\nwhen,heater,melt\n08:00:00,2,3\n", ["--header-line", "1"], "x", 2),
                (b"a,b\n1,5,2,5\n3,5,4,5\n", ["--header-line", "0"], "column3", 4),
                ("é,b\n1,2\n".encode("cp1252"), ["--encoding", "windows-1252"], "é", 1),
                ("a,b\n1,2\n".encode("utf-16-le"), ["--encoding", "utf-16le"], "a", 1),
                ("a,b\n1,2\n".encode("utf-16-be"), ["--encoding", "utf-16be"], "a", 1)):
            with self.subTest(content=content, remedy=remedy):
                (self.folder / "a.csv").write_bytes(content)
                self.assert_refused(1, [remedy[0]], "inspect", "a.csv")
                self.assertEqual(self.inspect("a.csv", *remedy)[name]["max"], maximum)

    def test_each_advised_edit_reads_the_file(self):
        for content, advice, edited in (
                (gzip.compress(b"a,b\n1,2\n"), "unpack it", b"a,b\n1,2\n"),
                (b"a,b\n1,x\n2,y,z\n3,w\n", "put quotes", b'a,b\n1,x\n2,"y,z"\n3,w\n'),
                (b"a,b\n1,2\n3\n4,5\n", "complete it", b"a,b\n1,2\n3,\n4,5\n"),
                (b"a;b\n1.5;2\n2,5;3\n3.5;6\n4.5;8\n", "one decimal mark", b"a;b\n1.5;2\n2.5;3\n3.5;6\n4.5;8\n")):
            with self.subTest(advice=advice):
                (self.folder / "a.csv").write_bytes(content)
                self.assert_refused(1, [advice], "inspect", "a.csv")
                (self.folder / "a.csv").write_bytes(edited)
                self.assertEqual(list(self.inspect("a.csv")), ["a", "b"])

    def test_rename_supplies_a_missing_input(self):
        self.fit(*QUICK)
        self.write("other.csv", [{key.replace("speed", "v"): value for key, value in row.items()}
                                 for row in made_rows(200, 3)])
        self.assert_refused(1, ["--rename OLD=speed"], "predict", "model.json", "other.csv")
        self.assertEqual(self.predict("--rename", "v=speed", table="other.csv"), self.predict())


class Logs(ReadingCase):
    def estimate(self, name, text, encoding="utf-8"):
        (self.folder / name).write_text(text, encoding=encoding)
        fitted = json.loads(self.call("sensor", "fit", name, "--output", "melt", "--out", "s.json", "--json").stdout)
        self.assertEqual(fitted["inputs"], ["gas", "heat"])
        return [(row["melt"], row["status"]) for row in rows_of(self.call("sensor", "predict", "s.json", name).stdout)]

    def test_exports_give_the_estimates_of_the_plain_log(self):
        draw = random.Random(4)
        heats, rows = [30] * 4, []
        for index in range(300):
            heats.append(round(draw.uniform(20, 40), 1) if draw.random() < 0.12 else heats[-1])
            gas = round(draw.uniform(4, 8), 2)
            # Central European clocks go back at 03:00 on that day.
            stamp = datetime.fromisoformat("2024-10-27 00:45") + timedelta(minutes=index - 60 * (index >= 135))
            rows.append((stamp, heats[-1], gas, round(900 + 8 * heats[-4] - gas + draw.gauss(0, 0.3), 1)))
        expected = self.estimate("plain.csv", "time,heat,gas,melt\n" + "".join(
            f"{60 * index},{heat},{gas},{melt}\n" for index, (_, heat, gas, melt) in enumerate(rows)))
        self.assertGreater(sum(status == "good" for _, status in expected), 250)
        on_change = "TIMESTAMP,RECORD,heat,gas,melt,Alarm\nTS,RN,,,,\n,,Smp,Avg,Avg,Smp\n" + "".join(
            f"{stamp},{900 + index},{'' if index and heat == rows[index - 1][1] else heat},{gas},{melt},{int(melt > 1150)}\n"
            for index, (stamp, heat, gas, melt) in enumerate(rows))
        self.assertEqual(self.estimate("logger.dat", on_change), expected)
        historian = "Tag\tTime\tValue\n" + "".join(
            f"{tag}\t{row[0]}\t{value}\n" for row in rows for tag, value in zip(("heat", "gas", "melt"), row[1:], strict=True))
        self.assertEqual(self.estimate("historian.txt", historian, "utf-16"), expected)
