"""CSV and TSV as people save them give the table that a clean file gives, or an error that names the line."""

import csv
import gzip
import io
import itertools
import random
import subprocess
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CLEAN = "id,name,price,ok,day\n1,Zoë,1.5,true,2026-03-14\n2,,-20.25,false,2026-12-01\n"
TABLE = pa.table(
    {
        "id": [1, 2],
        "name": ["Zoë", None],
        "price": [1.5, -20.25],
        "ok": [True, False],
        "day": [date(2026, 3, 14), date(2026, 12, 1)],
    }
)
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)


class Writer:
    """Writes text, given as a file or through a pipe. `said` is what the last run printed."""

    def __init__(self, parquetfs, folder):
        self.parquetfs, self.folder, self.dest, self.said = parquetfs, folder, folder / "out.parquet", ""

    def run(self, text, *options, name="in.csv"):
        data = text if isinstance(text, bytes) else text.encode()
        source = name if name == "-" else self.folder / name
        if name != "-":
            source.write_bytes(data)
        self.dest.unlink(missing_ok=True)
        command = [self.parquetfs, "write", source, self.dest, *options]
        done = subprocess.run(command, input=data, capture_output=True, timeout=60, check=False)
        self.said = done.stderr.decode()
        return done.returncode

    def __call__(self, text, *options, **where):
        assert self.run(text, *options, **where) == 0, self.said
        return pq.read_table(self.dest)

    def error(self, text, *options, status=1, **where):
        assert self.run(text, *options, **where) == status, self.said
        assert not self.dest.exists()
        return self.said

    def column(self, cells, *options, delimiter=","):
        return self(as_csv([("n", "x"), *enumerate(cells)], delimiter=delimiter), *options)["x"]


@pytest.fixture
def write(parquetfs, tmp_path):
    return Writer(parquetfs, tmp_path)


SAVED = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN[:-1],
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "quotes": '"id","name","price","ok","day"\n"1","Zoë","1.5","true","2026-03-14"\n' + SECOND,
    "blank lines": f"\n{HEADER}\n{FIRST}\n \n{SECOND}\n\n",
    "rows of delimiters": f",,,,\n{HEADER}{FIRST},,,,\n{SECOND},,,,\n",
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "delimiter after rows": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "delimiter after header": HEADER.replace("\n", ",\n") + FIRST + SECOND,
    "empty first column": f",,,,,\n,{HEADER},{FIRST},{SECOND}",
    "title": "Sales\n" + CLEAN,
    "title and gap": "Sales, all shops\nExported 2026-12-02\n\n" + CLEAN,
    "title from a spreadsheet": "Sales;;;;\nExported;2026-12-02;;;\n;;;;\n" + CLEAN.replace(",", ";"),
    "title over semicolons": "Sales\n" + CLEAN.replace(",", ";"),
    "title over decimal commas": "Sales, all shops\n" + CLEAN.replace(",", ";").replace(".", ","),
    "title as wide as the table": "Sales,,,,\n" + CLEAN,
    "long title": "a remark\n" * 200 + CLEAN.replace(",", "|"),
    "comments as wide as the table": "# a,b,c,d,e\n#1,2,3,4,5\n" + CLEAN,
    "comments of every kind": '#"open\n\n# a;b\tc|d, e\r\n' * 5000 + CLEAN.replace(",", ";"),
    "comments and a title": "# a\n# b\nSales\n\n" + CLEAN.replace(",", "\t"),
    "labelled values and a gap": "Shop,Cork\nFrom,2026-01-01\n\n" + CLEAN,
    "labelled values from a spreadsheet": "Shop,Cork,,,\nFrom,2026-01-01,,,\n,,,,\n" + CLEAN,
    "labelled values and no gap": "Shop,Cork\nCurrency,EUR\n" + CLEAN,
    "a row about the account": "Account,Name\n12345678,Current\n\n" + CLEAN,
    "gaps in quotes": '"Konto";"DE1"\n""\n"Stand:";"1,5 EUR"\n""\n' + CLEAN.replace(",", ";"),
    "a comment from a spreadsheet": "#remark,,,,\n" + CLEAN,
    "doubled line ends under a title": ("Sales report\n" + CLEAN).replace("\n", "\r\r\n"),
    "spaces around names": " id ,name , price,ok,day \n" + FIRST + SECOND,
    "spaces after commas": CLEAN.replace(",", ", ").replace("Zoë", '"Zoë"'),
    "spaces after most commas": CLEAN.replace(",", ", ").replace(" true", '"true"'),
    "capitals": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", ["in.csv", "-"])
@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_table(write, form, name):
    assert write(SAVED[form], name=name) == TABLE


MARCH_14 = date(2026, 3, 14)
AFTERNOON = datetime(2026, 3, 14, 13, 5)  # noqa: DTZ001
DATES = ["2026/3/14", "14/03/2026", "3/14/2026", "14.3.2026", "14-Mar-2026", "Saturday, March 14th, 2026"]
LOCAL_TIMES = ["2026-03-14 13:05", "2026-03-14T13:05:00.000000000", "3/14/2026 1:05 PM", "14.03.2026, 13:05:00"]
ZONED_TIMES = ["2026-03-14T13:05:00Z", "2026-03-14 14:05:00+01", "Sat, 14 Mar 2026 13:05:00 GMT"]
TYPED = [
    (["\u22121", "-9223372036854775808", " 7 "], pa.int64(), [-1, -(2**63), 7]),
    (["1", "9" * 38], pa.decimal128(38, 0), [1, Decimal("9" * 38)]),
    (["1", ".5", "1e+21", "0.30000000000000004", "-inf"], pa.float64(), [1, 0.5, 1e21, 0.1 + 0.2, float("-inf")]),
    (["3.10", "12.50", "7", "4.5", "7.0", "7.00"], pa.float64(), [3.1, 12.5, 7, 4.5, 7, 7]),
    (["1e21", "5e-07", "2"], pa.float64(), [1e21, 5e-07, 2]),
    (["1.5E-7", "12E3"], pa.float64(), [1.5e-7, 12000]),
    (["0.5", "9007199254740993"], pa.decimal128(38, 1), [Decimal("0.5"), 9007199254740993]),
    (["0.12345678901234567890"], pa.decimal128(38, 20), [Decimal("0.12345678901234567890")]),
    (["1,234.5", "1,000"], pa.float64(), [1234.5, 1000]),
    (["1.234,5", "7"], pa.float64(), [1234.5, 7]),
    (["03/04/2026", "14/03/2026"], pa.date32(), [date(2026, 4, 3), MARCH_14]),
    (["03/04/2026", "03/14/2026"], pa.date32(), [date(2026, 3, 4), MARCH_14]),
    (["13:05:00", "12:30 AM"], pa.time64("us"), [time(13, 5), time(0, 30)]),
    (["2026-03-14", "2026-03-14 13:05"], pa.timestamp("us"), [AFTERNOON.replace(hour=0, minute=0), AFTERNOON]),
    *(([text], pa.date32(), [MARCH_14]) for text in DATES),
    *(([text], pa.timestamp("us"), [AFTERNOON]) for text in LOCAL_TIMES),
    *(([text], pa.timestamp("us", "UTC"), [AFTERNOON.replace(tzinfo=UTC)]) for text in ZONED_TIMES),
]


@pytest.mark.parametrize(("cells", "kind", "values"), TYPED, ids=[cells[-1] for cells, _, _ in TYPED])
def test_inferred_types(write, cells, kind, values):
    column = write.column(cells)
    assert (column.type, column.to_pylist()) == (kind, values)


def test_nanoseconds_are_kept(write):
    column = write.column(["1969-12-31 23:59:59.999999999"])
    assert (column.type, column.cast(pa.int64()).to_pylist()) == (pa.timestamp("ns"), [-1])


@pytest.mark.parametrize(
    ("cells", "option"),
    [
        (["1", "00123"], None),
        (["+353871234567"], None),
        (["1.2.3", "2026.1.2"], None),
        (["2026-02-30"], None),
        (["14/03/2026", "03/14/2026"], "not all spelled in one way"),
        (["Nan"], None),
        (["10:15"], None),
        (["2026-03-14 13:05:005"], None),
        (["1", "true"], None),
        (["12E3", "1204"], "--schema 'x double'"),
        (["4E5"], "--schema 'x double'"),
        (["3.9", "3.10", "3.1"], "3.10 beside 3.1"),
        (["2026.1", "2026.100"], "2026.100 beside 2026.1"),
        (["1", "2", "Total"], "line 4: column 'x' stays text: it holds 'Total' among 2 numbers; --null 'Total'"),
        (["it's", "?"] + ["2026-03-14"] * 4, r"""'it's' and 1 more among 4 dates; --null 'it'\''s'"""),
        (["10", "007", "12"], "'007' among 2 numbers; --schema 'x bigint'"),
        (["0"] + ["2026-03-14"] * 20, "line 2: column 'x' stays text: it holds '0' among 20 dates"),
        (["pending"] * 25 + ["7"] * 2000, "'pending' and 24 more among 2000 numbers"),
        (["1", "2", "a", "b"], None),
        (["9" * 39], "--schema 'x double'"),
        (["1e999"], "--schema 'x double'"),
        (["03/04/2026", "05/06/2026"], "--date-format"),
        (["14/03/26"], "--date-format"),
        (["1,234", "5"], "--decimal-comma"),
        (["1,5"], "--decimal-comma"),
        (["1", "N/A"], "--null 'N/A'"),
        (["2026-03-14 13:05", "2026-03-14 13:05Z"], "--schema 'x timestamp'"),
    ],
)
def test_what_would_change_or_is_ambiguous_stays_text(write, cells, option):
    assert write.column(cells).to_pylist() == cells
    assert option in write.said if option else "stays text" not in write.said


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["03/04/2026"], ["--date-format", "%d/%m/%Y"], [date(2026, 4, 3)]),
        (["03/14/26 13:05"], ["--date-format", "%m/%d/%y"], [AFTERNOON]),
        (["20260314"], ["--date-format", "%Y%m%d"], [MARCH_14]),
        (["14.03.26 13.05.00.5"], ["--date-format", "%d.%m.%y %H.%M.%S.%f"], [AFTERNOON.replace(microsecond=500000)]),
        (["03/14/26 13:05:00"], ["--date-format", "%D %X"], [AFTERNOON]),
        (["14.3.26 13h05"], ["--date-format", "%-d.%-m.%y %-Hh%M"], [AFTERNOON]),
        (["12E3", "3.10", "3.1"], ["--schema", "x double"], [12000, 3.1, 3.1]),
        (["1,234", "1.000"], ["--decimal-comma"], [1.234, 1000]),
        (["1,234", "007", "+5"], ["--schema", "x int"], [1234, 7, 5]),
        (["1.5", "2"], ["--schema", "x decimal(5,2)"], [Decimal("1.50"), Decimal("2.00")]),
        (["1", "2"], ["--schema", "x string"], ["1", "2"]),
        (["yes", "0"], ["--schema", "x boolean"], [True, False]),
        (["1", "NA", "-"], ["--null", "NA", "--null", "-"], [1, None, None]),
    ],
)
def test_options_settle_it(write, cells, options, values):
    assert write.column(cells, *options).to_pylist() == values


@pytest.mark.parametrize(
    ("form", "cells"),
    [
        ("%d.%m.%y %H:%M %Z", [f"14.03.26 {at}" for at in ("13:05 UTC", "13:05 GMT", "13:05Z", "15:05 UTC+02:00")]),
        ("%a %b %d %T %Z %Y", ["Sat Mar 14 13:05:00 UTC 2026", "Sat Mar 14 10:05:00 -03 2026"]),
        ("%F %T.%f %Z%z", ["2026-03-14 14:05:00.0 CET+0100"]),
    ],
)
def test_zones_that_are_certain_are_converted(write, form, cells):
    assert write.column(cells, "--date-format", form).to_pylist() == [AFTERNOON.replace(tzinfo=UTC)] * len(cells)


@pytest.mark.parametrize("options", [[], ["--schema", "at timestamp"]])
@pytest.mark.parametrize("rows_before", [0, 3000])
def test_other_zones_are_refused_by_name(write, options, rows_before):
    text = "at,pad\n" + f"14.03.26 13:05 UTC,{'x' * 1000}\n" * rows_before + "14.03.26 13:05 CST,\n"
    message = write.error(text, "--date-format", "%d.%m.%y %H:%M %Z", *options)
    assert "column 'at'" in message
    assert "'CST'" in message


def test_a_zone_in_the_format_is_passed_over(write):
    assert write.column(["14.03.26 13:05 CST"], "--date-format", "%d.%m.%y %H:%M CST").to_pylist() == [AFTERNOON]


def cells_of(table):
    return [table.column_names, *(list(row.values()) for row in table.to_pylist())]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(("delimiter", "mark"), list(itertools.permutations(",;\t|", 2)))
@pytest.mark.parametrize("items", [["a", "b", "c"], ["1", "2", "3", "4"]])
def test_lists_in_cells_are_not_split(write, delimiter, mark, items):
    lists = [mark.join(items[turn:] + items[:turn]) for turn in range(3)]
    rows = [["sample name", "list"], *([f"s{i}", cell] for i, cell in enumerate(lists))]
    assert cells_of(write(as_csv(rows, delimiter=delimiter))) == rows
    if delimiter in ",\t":
        alone = [["the list"], *([cell] for cell in lists)]
        assert (
            cells_of(write(as_csv(alone, delimiter=delimiter), name="in.csv" if delimiter == "," else "in.tsv"))
            == alone
        )


@pytest.mark.parametrize(
    ("text", "cells", "advice"),
    [
        (",home port\na,x\nb,y\n", [["column1", "home port"], ["a", "x"], ["b", "y"]], None),
        (
            ",,v\na,b,c\nd,e,1\nf,g,2\n",
            [["column1", "column2", "v"], ["a", "b", "c"], ["d", "e", "1"], ["f", "g", "2"]],
            "'c' among",
        ),
        (",A,A\n,x,y\nr,1,2\n", [["column1", "A", "A_2"], [None, "x", "y"], ["r", "1", "2"]], "repeats"),
        (
            "id,Which?,,,\n,a,b,c,d\n1,a,,,d\n",
            [["id", "Which?", "column3", "column4", "column5"], [None, "a", "b", "c", "d"], [1, "a", None, None, "d"]],
            "--skip-lines 1",
        ),
        ("A,,B,\np,q,r,s\n1,2,3,4\n", [["A", "column2", "B", "column4"], list("pqrs"), list("1234")], "--skip-lines 1"),
        (",\na,b\nc,d\n", [["a", "b"], ["c", "d"]], "--no-header"),
        ("size\nS;M\n38;40\nL;XL\n", [["size"], ["S;M"], ["38;40"], ["L;XL"]], "--skip-lines 1"),
        ("tags\n\n\na;b\n", [["tags"], [None], [None], ["a;b"]], None),
        ("Which ones?,\na,b\nc,d\n", [["Which ones?", "column2"], ["a", "b"], ["c", "d"]], "--skip-lines 1"),
        ("Staff list\nname,city\nAnn,Cork\n", [["name", "city"], ["Ann", "Cork"]], "--skip-lines"),
        ("Staff list\nname;city\nAnn;Cork\n", [["Staff list"], ["name;city"], ["Ann;Cork"]], "--skip-lines 1"),
        ("People,,\n,,\nland,2025,2026\nIE,5,6\n", [["land", "2025", "2026"], ["IE", 5, 6]], "--skip-lines"),
        ("id,a;b;c\n1,x;y;z\n", [["id", "a;b;c"], [1, "x;y;z"]], "--delimiter ';'"),
        ("id;price, EUR\n1;2,5\n", [["id", "price, EUR"], [1, 2.5]], "--delimiter ','"),
        ("#,name\n1,a\n", [["#", "name"], [1, "a"]], None),
        ("# made today\n# x,y\n1,2\n", [["# x", "y"], [1, 2]], "--skip-lines"),
        ("##a=b\n#chr\tref\nX\tA\n", [["#chr", "ref"], ["X", "A"]], "--skip-lines 2"),
        ("#hex,name\n#fff,white\nred,red\n", [["#hex", "name"], ["#fff", "white"], ["red", "red"]], "--skip-lines 2"),
        ("# made by us, today\nname,city\nAnn,Cork\n", [["name", "city"], ["Ann", "Cork"]], "--skip-lines"),
        ("#id,n\nann,NA\nbob,3\ncy,4\n", [["#id", "n"], ["ann", "NA"], ["bob", "3"], ["cy", "4"]], "--skip-lines 1"),
        ("#tag,n\n#a,1\nb,\nc,3\n", [["#tag", "n"], ["#a", 1], ["b", None], ["c", 3]], "--skip-lines 2"),
        ("# People, all\nland,2020\nIE,5\n", [["# People", "all"], ["land", 2020], ["IE", 5]], "--skip-lines 1"),
        ("# a,,\n# b,,\nland,2025,2026\nIE,5,6\n", [["land", "2025", "2026"], ["IE", 5, 6]], "--skip-lines"),
        ("People,\nland,2025\nIE,5\n", [["People", "column2"], ["land", 2025], ["IE", 5]], "--skip-lines 1"),
        (",name\r\r\na,x\r\r\nb,y\r\r\n", [["column1", "name"], ["a", "x"], ["b", "y"]], None),
        ('genres\n""\nA|B\nC|D\n', [["genres"], [""], ["A|B"], ["C|D"]], "--skip-lines 2"),
        (
            "id,Which?,,,\n,,,,\nann,a,b,c,d\nbob,a,,,d\n",
            [["id", "Which?", "column3", "column4", "column5"], ["ann", *"abcd"], ["bob", "a", None, None, "d"]],
            "--skip-lines 2",
        ),
        (
            "id,n,,\n1,5,,\n2,6,,\n,,,\nkey,a,b,c\nx,1,2,3\n",
            [
                ["id", "n", "column3", "column4"],
                [*"15", None, None],
                [*"26", None, None],
                ["key", *"abc"],
                ["x", *"123"],
            ],
            "--skip-lines 4",
        ),
        (
            "# of items,name\n,Ann\n2,Bob\n3,Cy\n",
            [["# of items", "name"], [None, "Ann"], [2, "Bob"], [3, "Cy"]],
            "--skip-lines",
        ),
        ("# by us\n#id,n\na,NA\nb,3\nc,4\n", [["#id", "n"], ["a", "NA"], ["b", "3"], ["c", "4"]], "--skip-lines 2"),
        ("# by us\n# name,city\nAnn,Cork\n", [["# name", "city"], ["Ann", "Cork"]], "--skip-lines 2"),
        ("# name, city\nAnn, Cork\n", [["# name", "city"], ["Ann", "Cork"]], "--skip-lines 1"),
        ("GDP,,\n,,\n,2025,2026\nIE,5,6\n", [["column1", "2025", "2026"], ["IE", 5, 6]], "--skip-lines"),
        (",GDP,\n,,\nland,2025,2026\nIE,5,6\n", [["land", "2025", "2026"], ["IE", 5, 6]], "--skip-lines"),
        ("Sales,,\n,,\nday,shop,sum\n", [["day", "shop", "sum"]], "--skip-lines"),
        (
            "Source,UN,,\n,,,\nland,1,2,3\nIE,5,6,7\n",
            [["Source", "UN", "column3", "column4"], ["land", 1, 2, 3], ["IE", 5, 6, 7]],
            "--skip-lines 2",
        ),
        ("# a\n# b\nname\nAnn\n#1\n", [["name"], ["Ann"], ["#1"]], "--skip-lines"),
    ],
)
def test_the_header_is_found_and_a_doubt_names_its_option(write, text, cells, advice):
    assert cells_of(write(text)) == cells
    assert advice in write.said if advice else "note" not in write.said


def test_comments_without_a_header(write):
    assert cells_of(write("# a; b\n1;2\n", "--no-header"))[1:] == [[1, 2]]
    assert cells_of(write("#fff,1\nred,2\n", "--no-header"))[1:] == [["#fff", 1], ["red", 2]]
    assert cells_of(write("1;2,5\n", "--no-header"))[1:] == [[1, 2.5]]


AWKWARD = ['a"b', '"x"', '5"', 'a", b', 'q\\"r', "end\\", "e,\t\\", r"\\host\x", "\\\\host,\t\\x", "a\nb\\n", "", None]


def test_what_spark_writes(write, spark, tmp_path):
    frame = spark.createDataFrame(pa.table({"n": range(len(AWKWARD)), "x": AWKWARD})).coalesce(1)
    for delimiter in ",\t":
        frame.write.csv(str(tmp_path / "spark"), mode="overwrite", header=True, sep=delimiter)
        (part,) = (tmp_path / "spark").glob("*.csv")
        assert write(part.read_bytes(), name="-")["x"].to_pylist() == AWKWARD


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_backslashes_in_rfc_4180_stay(write, quoting):
    for cell in [*filter(None, AWKWARD), "C:\\a, b\\", r'{"a": "\"b\""}', '\\"', '\\",']:
        rows = [["x", "y"], [cell, "C:\\"], [cell, cell]]
        assert cells_of(write(as_csv(rows, quoting=quoting))) == rows


@pytest.mark.parametrize("name", ["in.txt", "-"])
@pytest.mark.parametrize("rows_before", [0, 3000])
@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (",", [r'"a\\b,c"', r'"5\""'], [r"a\b,c", '5"']),
        (",", [r'"a\", b"'], ['a", b']),
        ("\t", [r'"a \"b\""'], ['a "b"']),
        ("\t", ['"Heron"', '"a, b"', '"Heron" returns'], None),
        ("\t", ['"Heron"'], None),
        ("\t", ['"Heron', 'a 12"'], None),
        ("\t", ['"a\nb"', '"c ""d"""'], ["a\nb", 'c "d"']),
    ],
)
def test_quotes_read_alike_however_far_down(write, name, rows_before, delimiter, cells, values):
    text = f"n{delimiter}x\n" + "".join(f"1{delimiter}{cell}\n" for cell in ["x" * 1000] * rows_before + cells)
    assert write(text, name=name)["x"][rows_before:].to_pylist() == (values or cells)


def test_the_option_settles_quotes(write):
    text = 'n,x\n1,"a\\\\b"\n'
    assert write(text)["x"].to_pylist() == [r"a\\b"]
    assert "--quotes backslash" in write.said
    assert write(text, "--quotes", "backslash")["x"].to_pylist() == [r"a\b"]
    assert write(text, "--quotes", "none")["x"].to_pylist() == [r'"a\\b"']
    assert write('n\tx\n1\t"a"\n', "--quotes", "doubled")["x"].to_pylist() == ["a"]
    assert "--quotes backslash" in write.error(text + f"1,{'x' * 1000}\n" * 10_000 + '2,"a\\"b"\n')


def test_points_are_in_doubt_beside_decimal_commas(write):
    assert write("a;b\n1,5;1.234\n").to_pydict() == {"a": [1.5], "b": ["1.234"]}
    assert "--decimal-comma" in write.said


def test_names(write):
    assert write("a,,a,a_2\n1,2,3,4\n").column_names == ["a", "column2", "a_3", "a_2"]
    assert write("1,x\n", "--no-header").to_pydict() == {"column1": [1], "column2": ["x"]}
    assert write("1,2\n", "--no-header", "--schema", "p string, q int").to_pydict() == {"p": ["1"], "q": [2]}
    assert write('"x,y\nz,z\na:b\n1:2\n', "--skip-lines", "2", "--delimiter", ":").to_pydict() == {"a": [1], "b": [2]}
    assert write("a,b\n").to_pydict() == {"a": [], "b": []}


def test_empty_text_and_nulls(write):
    assert write('a,b\n"",""\nx,\n,1\n').to_pydict() == {"a": ["", "x", None], "b": [None, None, 1]}
    assert write('a\r\n1\r\n\r\n""\r\n2\r\n\r\n')["a"].to_pylist() == [1, None, None, 2, None]
    assert write("a,b\n1,2\n,\n").num_rows == 1
    assert "--keep-empty-rows" in write.said
    assert write("a,b\n1,2\n,\n", "--keep-empty-rows").to_pydict() == {"a": [1, None], "b": [2, None]}


@pytest.mark.parametrize(
    ("cell", "options", "value"),
    [
        (r"C:\temp\new", [], r"C:\temp\new"),
        (r"C:\Users\\x", [], r"C:\Users\\x"),
        (r"a\tb\\c", [], "a\tb\\c"),
        (r"a\tb\\c", ["--format", "csv"], r"a\tb\\c"),
        (r"a\tb", ["--format", "tsv"], "a\tb"),
        ('"a\tb ""c"""', [], 'a\tb "c"'),
        ('"so" he said', [], '"so" he said'),
    ],
)
def test_backslashes_and_quotes_between_tabs(write, cell, options, value):
    assert write(f"n\tx\n1\t{cell}\n", *options, name="in.tsv")["x"].to_pylist() == [value]


@pytest.mark.parametrize("view", ["@all.csv", "@all.tsv"])
def test_our_views_read_back(parquetfs, write, tmp_path, view):
    texts = ["a\\b\tc", "x\r\ny", '"q", z', " ; ", None, "" if view == "@all.csv" else "-"]
    table = pa.table(
        {
            "n": [2**63 - 1, 0, None, -1, 5, 6],
            "text": texts,
            "x": [1e21, 5e-324, 0.1 + 0.2, None, -1.0, float("inf")],
            "at": pa.array([0, -1, 2**60, None, 1, 2], pa.timestamp("us", "UTC")),
        }
    )
    pq.write_table(table, tmp_path / "table.parquet")
    assert write(parquetfs.cat(tmp_path / "table.parquet", view), name=view[1:]) == table


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_random_text_across_blocks(write, line_end):
    draw = random.Random(7)
    pieces = ["a", "é", " ", '"', '""', ",", ";", "\n", "\r", "\r\n", "\\", "x" * 300]
    cells = ["".join(draw.choices(pieces, k=draw.randint(1, 8))) for _ in range(500)]
    rows = [draw.choices(cells, k=2) for _ in range(15_000)] + [["long\n" * 500_000, "z"]]
    quoted = (",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    text = line_end.join(["a,b", '5" disk,x', *quoted])
    assert [[row["a"], row["b"]] for row in write(text).to_pylist()] == [['5" disk', "x"], *rows]
    assert f"line {len(text.splitlines()) + 1}: the row has 1 cell" in write.error(text + line_end + "ragged")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (b"a,b\n1,2\n3,caf\xe9\n", [], "in.csv: line 3: byte 0xE9 is not valid UTF-8"),
        (b"caf\xe9,b\n1,2\n", [], "in.csv: line 1: byte 0xE9"),
        ('a,b\n"x\ny",2\n3\n', [], "in.csv: line 4: the row has 1 cell and not 2"),
        ("Title here\n\na,b\n1,2\n3,4,\n5,6\n", [], "in.csv: line 5: the row has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", [], "in.csv: line 2: the row has 3 cells"),
        ("amount\n1,5\n2,5\n", [], "in.csv: line 2: the row has 2 cells"),
        ("a;b\n1;2\n3;4;5\n", [], "in.csv: line 3: the row has 3 cells"),
        ("a,b\nx,p;q;r\ny,p;q;r\nz,,p;q;r\n", [], "in.csv: line 4: the row has 3 cells"),
        ("name\nDoe,Jane\nRoe,Ann\n", [], "in.csv: line 2: the row has 2 cells"),
        ("Sales,,\n,,\na,b,c\n1,2\n3,4,5\n", [], "in.csv: line 4: the row has 2 cells"),
        ("Full name\nDoe, Jane\nRoe, Rick\n", [], "in.csv: line 2: the row has 2 cells"),
        ("id,tags\nx,a;b;c,oops\n2,d;1;2\n3,e;3;4\n", [], "in.csv: line 2: the row has 3 cells"),
        ("a,b\n" + "1,2\n" * 10 + "x,y,z\n" + "1,2,3\n" * 20, [], "in.csv: line 12: the row has 3 cells"),
        ("name,city\nann,Oslo\nbob,Rome,IT\ncy,7,8\ndi,9,10\n", [], "in.csv: line 3: the row has 3 cells"),
        ("# a, b\n\n# c\na,b\n1,2\n3\n", [], "in.csv: line 6: the row has 1 cell"),
        ('a,b\n1,"x\n2,y\n', [], "in.csv: line 2: a quote is not closed"),
        ('a,b\n1,"x\n2,"y"\n', [], "in.csv: line 2: a quote is not closed"),
        ('"a,b\n1,2\n', [], "in.csv: line 1: a quote is not closed"),
        ("", [], "in.csv: there is no header"),
        ("a,b\n1,2\n".encode("utf-16-le"), [], "--encoding"),
        ("a,b\n1,2\n300,4\n", ["--schema", "a tinyint"], "column 'a': line 3: '300' does not fit tinyint"),
        ("a,b\n1.005,2\n", ["--schema", "a decimal(5,2)"], "line 2: '1.005' does not fit"),
        ("a,b\n03/04/2026,2\n", ["--schema", "a date"], "--date-format"),
        ('a,b\n"1,234",2\n', ["--schema", "a double"], "--decimal-comma"),
    ],
)
def test_bad_text_stops_the_write(write, text, options, message):
    assert message in write.error(text, *options)


def test_mistakes_in_options(write):
    assert "--schema names 'nope'" in write.error(CLEAN, "--schema", "nope int", status=2)
    assert "%d/%m/%Y" in write.error(CLEAN, "--date-format", "DD/MM/YYYY", status=2)


def test_late_values_widen_their_columns(write):
    rows = 100_000
    text = "a,b,c,d,e,\n" + "1,2,,03/04/2026,2026-03-14,\n" * rows + "0.5,007,8,14/03/2026,2026-03-14 13:05,z\n"
    table = write(text)
    midnight = AFTERNOON.replace(hour=0, minute=0)
    assert table.num_rows == rows + 1
    assert f"line {rows + 2}: a value makes column 'a' double" in write.said
    assert [list(row.values()) for row in table.take([0, rows]).to_pylist()] == [
        [1.0, "2", None, date(2026, 4, 3), midnight, None],
        [0.5, "007", 8, MARCH_14, AFTERNOON, "z"],
    ]


def test_a_late_total_and_a_late_version_are_named(write):
    text = "day,version,pad\n" + f"2026-03-14,3.1,{'x' * 1000}\n" * 3000
    assert write(text + "Total,,\n")["day"][-1].as_py() == "Total"
    assert "line 3002: column 'day' stays text: it holds 'Total' among 3000 dates" in write.said
    assert write(text + ",3.10,\n")["version"][-2:].to_pylist() == ["3.1", "3.10"]
    assert write(text + ",4.10,\n")["version"][-2:].to_pylist() == [3.1, 4.1]


def test_a_late_value_in_a_pipe_names_the_schema(write):
    text = "unit price,b\n" + f"1,{'x' * 1000}\n" * 20_000 + "0.5,y\n"
    message = write.error(text, name="-")
    assert "line 20002: '0.5'" in message
    assert "--schema '`unit price` double'" in message
    assert write(text, "--schema", "`unit price` double", name="-")["unit price"][-1].as_py() == 0.5


def test_several_files_match_by_name(parquetfs, tmp_path):
    for name, text in {"1.csv": "a,b\n1,x\n", "2.csv": "b;a;\r\ny;2.5;\r\n", "3.csv": "a,c\n1,2\n"}.items():
        (tmp_path / name).write_text(text)
    parquetfs.output("write", tmp_path / "[12].csv", tmp_path / "both.parquet")
    assert pq.read_table(tmp_path / "both.parquet").to_pydict() == {"a": [1, 2.5], "b": ["x", "y"]}
    assert "3.csv: it has no column 'b'" in parquetfs.error("write", tmp_path / "*.csv", tmp_path / "all.parquet")


def test_appended_text_takes_the_types_of_the_table(parquetfs, tmp_path):
    table, more = tmp_path / "table", tmp_path / "more.csv"
    table.mkdir()
    first = pa.table({"code": ["A"], "n": pa.array([1], pa.int16()), "price": [Decimal("1.25")]})
    pq.write_table(first, table / "first.parquet")
    more.write_text("code,n,price\n7,2,3\n")
    parquetfs.output("write", more, table, "--mode", "append")
    (added,) = set(table.glob("*.parquet")) - {table / "first.parquet"}
    assert pq.read_table(added) == pa.table({"code": ["7"], "n": [2], "price": [Decimal(3)]}, schema=first.schema)


@pytest.mark.parametrize("name", ["more.csv", "more.jsonl"])
@pytest.mark.parametrize(("kind", "number"), [(pa.float64(), 2**53 + 1), (pa.float32(), 2**24 + 1)])
def test_an_appended_whole_number_is_never_rounded(parquetfs, tmp_path, name, kind, number):
    table = tmp_path / "table"
    table.mkdir()
    pq.write_table(pa.table({"x": pa.array([0.5], kind)}), table / "first.parquet")
    (tmp_path / name).write_text(f"x\n{number}\n" if name.endswith("csv") else f'{{"x":{number}}}\n')
    done = parquetfs.run("write", tmp_path / name, table, "--mode", "append")
    assert (done.returncode == 0) == (kind == pa.float32()), done.stderr
    assert [Decimal(line) for line in parquetfs.lines(table, "x.txt")] == [0.5] + [number] * (done.returncode == 0)
