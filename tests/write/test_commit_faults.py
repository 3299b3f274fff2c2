"""A failure, a kill, a signal and another program's file at each system call of a commit in turn."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import dropwhile

import pytest
from committing import CASES, LAST_LOOK, NO_LOCKS, THEIRS, WORK, Call, Scene, state, traced

MODES = ("new", "append", "overwrite", "overwrite-partitions", "new file", "overwrite a file")
# The end of the first new file, which comes just before the commit.
FIRST_SYNC = Call("sync_file_range")
# A process that ends or waits before one of these leaves what it would before the next call.
CHANGE_NOTHING = {"access", "close", "fcntl", "fstat", "getdents64", "lstat", "newfstatat", "read", "stat", "statx"}


def changes_something(call):
    return call.name not in CHANGE_NOTHING and not ("open" in call.name and "O_RDONLY" in call.line)


def starting_at(calls, start):
    return list(dropwhile(lambda call: not call.line.startswith(start), calls))


def usable(scene, calls, *taken):
    """strace takes one injection for each name."""
    names = {injection.partition(":")[0] for injection in (*scene.case.filesystem, *taken)}
    return [call for call in calls if call.name not in names]


@pytest.fixture
def try_each(record_property, request, capsys):
    """Calls `attempt(number, point)` for every point, and returns the set of its results."""

    def run(attempt, points):
        def labelled(number, point):
            try:
                return attempt(number, point)
            except AssertionError as error:
                raise AssertionError(f"at {point}") from error

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = set(pool.map(labelled, range(len(points)), points))
        record_property("points", len(points))
        with capsys.disabled():
            print(f"\n{request.node.name}: {len(points)} points", end=" ")
        return results

    return run


@pytest.fixture
def scene(parquetfs, tmp_path, request):
    return Scene(parquetfs, CASES[request.param], tmp_path)


def of_cases(*names):
    return pytest.mark.parametrize("scene", names, indirect=True)


@pytest.mark.parametrize(
    ("scene", "has_intruder"),
    [(name, False) for name in CASES] + [(name, True) for name in (*MODES, "cast", "delete")],
    indirect=["scene"],
)
def test_a_failure_and_a_kill(scene, try_each, has_intruder):
    arrival = LAST_LOOK if scene.old and scene.case.swaps else FIRST_SYNC
    pause = [arrival.pause()] if has_intruder else []

    def write(dest, *injections):
        return scene.write(dest, *pause, *injections, when_paused=lambda _: scene.intrude(dest))

    def attempt(number, point):
        call, injection = point
        dest = scene.fresh(number)
        done = write(dest, injection(call))
        assert done.status == -signal.SIGKILL or any("EIO" in made.line for made in done.calls)
        return scene.check(dest, done, has_intruder=has_intruder)

    calls = starting_at(
        write(scene.fresh("calls")).calls, (arrival if has_intruder or scene.case.keeps else FIRST_SYNC).name
    )
    calls = usable(scene, calls, *pause)
    points = [(call, Call.fail) for call in calls] + [(call, Call.kill) for call in calls if changes_something(call)]
    is_refused = has_intruder and not scene.old
    assert try_each(attempt, points) == ({False} if is_refused else {False, True})


@of_cases("append")
def test_a_failure_and_a_kill_while_taking_the_lock(scene, try_each):
    def attempt(number, injection):
        dest = scene.fresh(number)
        return scene.check(dest, scene.write(dest, injection))

    calls = starting_at(scene.calls, "mkdir")
    calls = calls[: next(i for i, call in enumerate(calls) if "/draft" in call.line) + 2]
    assert False in try_each(attempt, [call.fail() for call in calls] + [call.kill() for call in calls])


@of_cases("append", "overwrite-partitions", "cast")
def test_a_failure_and_a_kill_while_clearing_up_after_a_kill(scene, try_each):
    after_swap = starting_at(starting_at(scene.calls, LAST_LOOK.name), "renameat2")[1]

    def killed(label):
        dest = scene.fresh(label)
        return dest, scene.write(dest, LAST_LOOK.pause(), after_swap.kill(), when_paused=lambda _: scene.intrude(dest))

    def attempt(number, injection):
        dest, done = killed(number)
        assert traced(scene.clearing(dest), injection).status in (1, -signal.SIGKILL)
        return scene.check(dest, done, has_intruder=True)

    calls = starting_at(traced(scene.clearing(killed("calls")[0])).calls, "unlink")
    calls = [call for call in calls[: -len(starting_at(calls, "mkdir"))] if changes_something(call)]
    points = [call.fail() for call in calls] + [call.kill() for call in calls]
    assert try_each(attempt, points) == {True}


@of_cases("append", "append a file", "overwrite a file")
def test_a_signal(scene, try_each):
    numbers = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1)
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]

    def attempt(number, call):
        dest, sent = scene.fresh(number), numbers[number % len(numbers)]
        done = scene.write(dest, call.pause(), when_paused=lambda process: process.send_signal(sent))
        assert done.status in (0, -sent)
        assert not list(dest.parent.glob(WORK))
        return scene.check(dest, done)

    assert True in try_each(attempt, list(filter(changes_something, starting_at(scene.calls, FIRST_SYNC.name))))


@of_cases(*MODES, "append a file")
def test_another_programs_file(scene, try_each):
    def attempt(number, call):
        dest, found = scene.fresh(number), []

        def intrude(_):
            found.append(state(dest))
            scene.intrude(dest)

        done = scene.write(dest, call.pause(), when_paused=intrude)
        if scene.case.is_file and found == [scene.new]:
            assert (done.status, state(dest), list(dest.parent.iterdir())) == (0, THEIRS, [dest])
            return True
        assert done.status == 0 or "someone else changed" in done.said
        return scene.check(dest, done, has_intruder=True)

    assert True in try_each(attempt, list(filter(changes_something, starting_at(scene.calls, FIRST_SYNC.name))))


@of_cases("new", "append", "append a file", "overwrite", "overwrite a file")
def test_being_taken_for_dead(scene, try_each):
    """The writer's locks do nothing, so the next write clears its folder under it."""

    def attempt(number, call):
        dest, said = scene.fresh(number), []
        done = scene.write(
            dest,
            NO_LOCKS,
            call.pause(),
            when_paused=lambda _: said.append(scene.parquetfs.error(*scene.clearing(dest)[1:])),
        )
        assert "another parquetfs write" not in said[0]
        assert done.status == 0 or "took this one for dead" in done.said, done.said
        done.said += said[0]
        return scene.check(dest, done)

    calls = usable(scene, filter(changes_something, starting_at(scene.calls, "flock")), NO_LOCKS)
    assert try_each(attempt, [call for call in calls if call.name != "mmap"]) == {False, True}
