"""`python -m benchmarks.reports`: a long page in Chromium, and how a site's build scales."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.suites import seconds
from harness import run_claim
from tests.model_server import ModelServer
from tests.reports.chromium import chromium
from tests.reports.stories import copy_run, eventful_run, lengthen, suite_of
from tests.scenes import by_phase, command_line, make_pack, through

TURNS, TIMES = 5000, 5
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def long_page(run, folder):
    long = lengthen(copy_run(run, folder / "long"), TURNS)
    built = seconds(command_line("report", long, out=folder / "long site"))
    (file,) = (folder / "long site" / "runs").iterdir()
    steps = {
        "loaded and drawn": lambda page: page.goto(file.as_uri()),
        "its phase unfolded": lambda page: page.click(".chapter:nth-of-type(2) > summary"),
        "one turn found": lambda page: (
            page.fill("#search", f"needle-{TURNS - 1}-"),
            page.wait_for_function("() => document.querySelector('#count').value.startsWith('1 of')"),
        ),
        "every turn found": lambda page: (
            page.fill("#search", "energy -3.54"),
            page.wait_for_function("() => document.querySelector('#count').value.startsWith('5,000 of')"),
        ),
    }
    taken = {name: [] for name in steps}
    with chromium() as browser:
        for _ in range(TIMES):
            page = browser.new_page()
            for name, act in steps.items():
                started = time.perf_counter()
                act(page)
                page.evaluate(NEXT_FRAME)
                taken[name].append(time.perf_counter() - started)
            page.close()
    print(f"A page of {TURNS} turns is {file.stat().st_size / 1e6:.1f} MB, and is built in {built:.1f} s")
    for name, times in taken.items():
        print(f"  {name}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")


def scaling(good, bad, folder):
    conditions = {name: ({"model": name}, 0.1 * 3**n, 4 * n) for n, name in enumerate("abcde")}
    medians = {}
    for runs in (100, 1000):
        suite = suite_of(folder / str(runs), good, bad, 20, conditions, repeats=runs // 100)
        line = command_line("report", suite, out=folder / f"site {runs}", floor=0.5)
        medians[runs] = statistics.median(seconds(line) for _ in range(3))
        print(f"A site of {runs} runs is built in {medians[runs]:.2f} s")
    print(f"The ratio is {medians[1000] / medians[100]:.1f}")


def main():
    with tempfile.TemporaryDirectory() as name, ModelServer([]) as server:
        os.chdir(folder := Path(name))
        bad = eventful_run(folder, server).path
        server.script = by_phase()
        good = run_claim(make_pack(folder / "easy"), **through(server)).path
        long_page(bad, folder)
        scaling(good, bad, folder)


if __name__ == "__main__":
    main()
