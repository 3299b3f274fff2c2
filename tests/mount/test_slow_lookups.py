"""One slow lookup does not hold up the rest of its folder."""

import pytest
from mounts import look_up_many, output_of, wait_until, waits_for_a_mount


@pytest.mark.parametrize("crowded", [False, True], ids=["alone", "among thousands of names"])
def test_a_folder_answers_while_a_view_is_sized(serve, spawn, endless, crowded):
    daemon = serve(endless, "--sizes", "exact", "--refresh", "600")
    slow = spawn("stat", daemon.folder / "n.txt")
    wait_until(lambda: waits_for_a_mount(slow))
    daemon.wait_until_scanning()
    if crowded:
        # The mount then tells the kernel to forget old names, and that needs the folder's lock.
        look_up_many(spawn, daemon.folder, "n")
    assert b"n.csv" in output_of(spawn, "ls", "-f", daemon.folder).split()
    assert output_of(spawn, "cat", daemon.folder / "@head~2/n.txt") == b"0\n1\n"
    assert slow.poll() is None
