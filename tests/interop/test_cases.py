"""The checker of cases passes what is right, and fails what is wrong in any way."""

import json
from subprocess import CompletedProcess

import pytest
from cases import failed_reads, failed_writes, is_as_expected
from parquet_by_hand import write_parquet


def cases_file(folder, *cases):
    (folder / "cases.jsonl").write_text("".join(json.dumps({"name": "the case"} | case) + "\n" for case in cases))
    return folder / "cases.jsonl"


@pytest.mark.parametrize(
    ("case", "is_right"),
    [
        ({"expect": "1\n2\n2\n"}, True),
        ({"expect": "1\n2\n2"}, False),
        ({"expect": "2\n2\n1\n"}, False),
        ({"expect": "1.0\n2.0\n2.0\n", "options": ["--schema", "n double"]}, True),
        ({"expect": "", "path": "nope.txt"}, False),
        ({"lines": ["2", "1", "2"]}, True),
        ({"lines": ["1", "2"]}, False),
        ({"lines": ["1", "2", "2", "2"]}, False),
        ({"lines": [], "path": "nope.txt"}, False),
        ({"error": ["NOPE"], "path": "nope.txt"}, True),
        ({"error": ["nope", "unsaid"], "path": "nope.txt"}, False),
        ({"error": []}, False),
        ({"error": ["nope"], "options": ["--nope"]}, False),
    ],
)
def test_a_read(parquetfs, tmp_path, case, is_right):
    write_parquet(tmp_path / "t.parquet", {"n": [1, 2, 2]})
    failed = failed_reads(parquetfs, cases_file(tmp_path, {"source": "t.parquet", "path": "n.txt"} | case))
    assert [line.partition(":")[0] for line in failed] == ([] if is_right else ["the case"])


@pytest.mark.parametrize(
    ("case", "failures"),
    [({}, 0), ({"expect": "1\n"}, 1), ({"args": ["--nope"]}, 1), ({"view": "x.txt", "expect": ""}, 1)],
)
def test_a_write(parquetfs, tmp_path, case, failures):
    (tmp_path / "t.csv").write_text("n\n1\n2\n")
    right = {"input": "t.csv", "args": [], "view": "n.txt", "expect": "1\n2\n"}
    assert len(failed_writes(parquetfs, cases_file(tmp_path, right | case), tmp_path)) == failures


def test_a_cut_last_line_is_wrong():
    assert not is_as_expected({"lines": ["1"]}, CompletedProcess([], 0, b"1\n2", b""))


def test_no_cases_is_no_pass(parquetfs, tmp_path):
    with pytest.raises(AssertionError, match="no cases"):
        failed_reads(parquetfs, cases_file(tmp_path))
