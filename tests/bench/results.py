"""Prints the results as Markdown while they arrive, and keeps them for the documentation."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Speedup:
    """The fastest peer's time over ours."""

    workload: str
    cat: float
    mount: float
    user_mount: float
    """Through a mount that has the read-ahead of an ordinary user."""


@dataclass
class Results:
    lines: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    speedups: dict[str, list[Speedup]] = field(default_factory=dict)
    headline: list[tuple[str, str, str]] = field(default_factory=list)
    """A name, a speed-up and a verdict for each row of the table that sums the run up."""

    def line(self, text: str = "") -> None:
        self.lines.append(text)
        print(text, flush=True)

    def paragraph(self, text: str) -> None:
        self.line()
        self.line(text)

    def row(self, *cells: object) -> None:
        self.line(f"| {' | '.join(f'{cell:.1f}' if isinstance(cell, float) else str(cell) for cell in cells)} |")

    def table(self, title: str, *columns: str) -> None:
        if title:
            self.paragraph(f"### {title}")
        self.line()
        self.row(*columns)
        self.line("|---" * len(columns) + "|")

    def verdict(self, met: bool, target: str) -> str:
        if not met:
            self.missed.append(target)
        return "met" if met else "**missed**"

    def sum_up(self, name: str, speedup: float, least: float | None = None) -> None:
        verdict = "none" if least is None else f"{least}: {self.verdict(speedup >= least, f'{name}: {least} or more')}"
        self.headline.append((name, f"{speedup:.2f}", verdict))
