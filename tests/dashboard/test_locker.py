import asyncio
import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from awkward_genes import conflicting_genes

import bfexplorer as bf
from bfexplorer.dashboard.frame.locker import Locker, Lockers, digest
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Plan


def test_a_name_follows_the_content_and_is_the_same_in_another_process():
    genes = conflicting_genes()
    states = genes.genes[0].states.copy()
    states[0, 0] ^= 3
    changed = replace(genes, genes=(replace(genes.genes[0], states=states), *genes.genes[1:]))
    assert digest(genes) == digest(conflicting_genes()) != digest(changed)
    code = "import bfexplorer as bf; from bfexplorer.dashboard.frame.locker import digest; "
    elsewhere = subprocess.check_output([sys.executable, "-c", code + "print(digest(bf.Priors(), digest))"])
    assert elsewhere.decode().strip() == digest(bf.Priors(), digest)


def test_a_log_that_was_cut_short_keeps_what_was_whole_and_goes_on():
    locker = Locker()
    log = locker.log("work")
    log.append(["first", "second"])
    os.truncate(log.path, log.path.stat().st_size - 3)
    assert log.read() == ["first"]
    log.append(["third"])
    assert log.read() == ["first", "third"]


def test_a_name_opens_nothing_in_another_locker(tmp_path):
    lockers = Lockers(tmp_path)
    name = lockers.of("mine").put(b"genes")
    assert lockers.of("mine").get(name) == b"genes"
    assert lockers.of("theirs").get(name) is None


def test_entries_expire_unless_they_are_used(tmp_path):
    lockers = Lockers(tmp_path, days=1)
    locker = lockers.of("mine")
    old, used = locker.put("old"), locker.put("used")
    for path in tmp_path.rglob("*"):
        os.utime(path, (time.time() - 90_000,) * 2)
    locker.get(used)
    lockers.tidy()
    assert (locker.get(old), locker.get(used)) == (None, "used")


def test_whoever_holds_most_makes_room_and_results_go_before_uploads(tmp_path):
    lockers = Lockers(tmp_path, megabytes=1)
    modest, greedy = lockers.of("modest"), lockers.of("greedy")
    small, large = modest.put(bytes(100_000)), greedy.put(bytes(400_000))
    greedy.log("result").append([bytes(600_000)])
    lockers.tidy()
    assert modest.get(small) and greedy.get(large) and not greedy.log("result").read()
    with pytest.raises(InputError, match="keeps 1 MB"):
        lockers.of("third").put(bytes(2_000_000))
    assert modest.get(small) and greedy.get(large)


def test_visitors_share_replicates_but_not_those_from_a_file(tmp_path):
    plan = Plan("clock", {}, 1, 6, lambda index, seed: {"at": time.time()})  # a repeat would differ
    first, second, third = (Work(Lockers(tmp_path).of(name)) for name in "abc")

    async def outcomes(work, count):
        return [each async for each in work.outcomes("", replace(plan, count=count), shared=True)][-1]

    async def use():
        few, many = await asyncio.gather(outcomes(first, 3), outcomes(second, 6))
        assert few == many[:3]
        forged = replace(many[0], value={"at": 0})
        first.adopt(plan, [forged])
        assert await outcomes(first, 6) == [forged, *many[1:]]
        assert await outcomes(third, 6) == many

    asyncio.run(use())


def test_a_stopped_generator_shows_its_last_stage_and_a_finished_one_is_not_run_again():
    def stages():
        yield "first", time.time()
        time.sleep(0.4)
        yield "second", time.time()

    async def use():
        work = Work(Locker())
        begun = work.stages("", stages)
        first = await anext(begun)
        await begun.aclose()
        resumed = [each async for each in work.stages("", stages)]
        assert resumed[0] == first and [name for name, _ in resumed] == ["first", "second"]
        assert await work.recall("", stages) == resumed[1]

    asyncio.run(use())
