"""Memory keeps to its budget, and CPU time grows no faster than the table."""

import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "bench"))
import scale_faults


@pytest.mark.parametrize("fault", scale_faults.FAULTS)
def test_the_fault_is_absent(parquetfs, tmp_path, fault):
    parquetfs.skip_if_sanitized("freed memory stays resident")
    measured, holds = fault(parquetfs.path, tmp_path)
    assert holds, measured


def test_a_greedy_program_is_caught(tmp_path):
    program = tmp_path / "greedy"
    program.write_text(f"#!{sys.executable}\nheld = b'x' * ({scale_faults.MOST_MEGABYTES} << 20)\n")
    program.chmod(0o755)
    assert not scale_faults.json_long_row_memory(program, tmp_path).holds


def test_a_program_that_fails_is_not_taken_for_a_thrifty_one(tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        scale_faults.json_long_row_memory(Path("/bin/false"), tmp_path)
