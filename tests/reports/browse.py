"""Uses a report or a live view in Chromium, at desktop and phone width.

Usage: browse.py tables|controls URL. SCREENSHOTS names a folder for pictures of each view.
"""

import os
import shutil
import sys

from playwright.sync_api import Page, expect, sync_playwright

BROKEN = 2500
expect.set_options(timeout=60_000)


def picture(page: Page, name: str) -> None:
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
    if (folder := os.environ.get("SCREENSHOTS")) and (size := page.viewport_size):
        page.screenshot(path=f"{folder}/{name}-{size['width']}.png")


def use_tables(page: Page, is_phone: bool) -> None:
    picture(page, "top")
    if is_phone:
        page.click(".menu summary")
        picture(page, "menu")
    page.click(f"{'.menu' if is_phone else 'nav'} a[href='#broken']")
    table = page.locator("#broken")
    rows, place = table.locator("tbody tr"), table.locator("output")
    seen: set[str] = set()
    for first in range(1, BROKEN, 50):
        expect(place).to_have_text(f"{first:,}–{first + 49:,} of {BROKEN:,}")
        seen.update(rows.locator("td:first-child > a").all_text_contents())
        if first + 49 < BROKEN:
            table.locator("[name=next]").click()
    assert len(seen) == BROKEN, len(seen)
    table.locator("[name=sort]").select_option("0 down")
    expect(rows.first).to_contain_text("/gone/9/999")
    picture(page, "broken")
    table.locator("[name=search]").fill("GONE/4/2494")
    expect(place).to_have_text("1–1 of 1")
    table.locator("[name=search]").fill("")
    for grouping, largest, count in [("folder", "250 · ", 250), ("source", "2,000 · ", 2000)]:
        table.locator("[name=group]").select_option(grouping)
        expect(rows.first).to_contain_text(largest)
        picture(page, grouping)
        rows.first.locator("button").click()
        expect(place).to_contain_text(f"1–50 of {count:,} in http")
    pages = page.locator("#pages")
    pages.locator("[name=search]").fill("<img src")
    expect(pages.locator("output")).to_have_text("1–1 of 1")
    pages.locator("summary").click()
    expect(pages.locator("dl")).to_contain_text("title: <img src=/x onerror=alert(1)>")
    picture(page, "details")
    assert page.locator("img").count() == 0


def use_controls(page: Page, is_phone: bool) -> None:
    def send(action: str, value: str, answer: str = "Done.") -> None:
        page.evaluate("answer.textContent = ''")
        page.fill(f"[data-action={action}] input", value)
        page.click(f"[data-action={action}] button")
        expect(page.locator("#answer")).to_contain_text(answer)

    state, side = page.locator("#state"), "phone" if is_phone else "desktop"
    expect(page.locator("#activity")).to_contain_text("its next turn")
    expect(page.locator("#activity")).to_contain_text("status 404")
    picture(page, "live")
    page.click("[data-action=pause]")
    expect(state).to_contain_text("Paused")
    expect(page.locator("#pace")).to_have_text("0.0")
    send("exclude", "(", "--exclude")
    send("exclude", f"/unwanted/{side}")
    send("release", f"/trap/{side}")
    send("seeds", f"{os.environ['OTHER_SITE']}/{side}")
    send("rate", "3" if is_phone else "4")
    for limit in ["max-pages", "max-pages-per-host", "max-depth"]:
        send(limit, "9000")
    expect(state).to_contain_text("--max-pages 9000 --max-pages-per-host 9000 --max-depth 9000")
    page.click("[data-action=resume]")
    expect(state).to_contain_text("Running")
    with page.expect_event("load"):
        page.click("#update")


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for width, height in [(1280, 860), (390, 800)]:
        tab, faults = browser.new_page(viewport={"width": width, "height": height}), list[str]()
        tab.on("pageerror", lambda error: faults.append(str(error)))  # noqa: B023
        tab.goto(sys.argv[2])
        {"tables": use_tables, "controls": use_controls}[sys.argv[1]](tab, width < 500)
        assert not faults, faults
        tab.close()
