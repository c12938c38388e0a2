"""Driving the Genes page, with and without a browser."""

import asyncio
from contextlib import suppress

from playwright.sync_api import expect


def until_idle(page, action, drawn=False):
    async def use():
        await action()
        while page.work.busy or (drawn and len(asyncio.all_tasks()) > 1):
            await asyncio.sleep(0.02)

    asyncio.run(use())
    assert not page.work.problem.text


def finish(page, drawn=False):
    until_idle(page, page.run, drawn)


def repeat_until_shown(action, locator):
    """A hover or click is lost if it comes just as the plot is drawn again with later results."""
    for _ in range(12):
        action()
        with suppress(AssertionError):
            return expect(locator).to_be_visible(timeout=5000)
    expect(locator).to_be_visible()
