"""Starting the app and a browser, for the browser tests and the benchmarks."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

# Long enough for the first use, which compiles the kernels.
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


def find_browser():
    """The path in AITOOLS_VIZ_BROWSER, or else Chromium or Chrome from the PATH. Its headless shell is the quickest."""
    found = map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"))
    return os.environ.get("AITOOLS_VIZ_BROWSER") or next(filter(None, found), None)


def command(name):
    """A command of this Python environment."""
    return str(Path(sys.executable).with_name(name))


@contextmanager
def serving(*arguments, pattern=r"http://127\.0\.0\.1:\d+\S*", log=None, **options):
    """Run a server's command and yield the address that it prints. The rest of its output goes to the list `log`."""
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options) as process:
        lines = [] if log is None else log
        reader = threading.Thread(target=lines.extend, args=(process.stdout,))
        try:
            for line in process.stdout:
                lines.append(line)
                if address := re.search(pattern, line):
                    break
            else:
                raise RuntimeError("The server stopped:\n" + "".join(lines))
            reader.start()
            yield address[0]
        finally:
            process.terminate()
            if reader.is_alive():
                reader.join(10)
            process.kill()


def serving_app(*arguments, **options):
    return serving(command("aitools-viz"), *arguments, "--port", "0", "--no-browser", **options)


@contextmanager
def launched():
    """A browser that can reach only this machine. Its tabs share a cache, as a user's do."""
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        # A temporary profile. A private context would open a whole window for each tab, and keep no compiled script.
        browser = playwright.chromium.launch_persistent_context(
            "", executable_path=find_browser(), args=[*flags, offline, "--no-proxy-server"]
        )
        yield browser
        browser.close()


def offline_page(browser, problems, width=1366, height=768):
    """A new tab. Outside requests and console errors are added to `problems`."""

    def check(request):
        parts = urlsplit(request.url)
        if parts.scheme in ("http", "https") and parts.hostname not in ("127.0.0.1", "localhost"):
            problems.append(f"outside request: {request.url}")

    page = browser.new_page()
    page.set_viewport_size({"width": width, "height": height})
    page.set_default_timeout(PATIENCE_MS)
    page.on("request", check)
    page.on("console", lambda message: message.type == "error" and problems.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: problems.append(f"page: {error}"))
    return page


def shown(page, selector):
    """What matches on the page in sight. Its parts are .settings, .sentence, .stage-0, .lower-1, .inspector, …"""
    return page.locator(selector).filter(visible=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).filter(visible=True).click()


def comes_true(condition):
    """Whether it does within our patience."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not (is_true := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return is_true


def settle(page):
    """Wait until the page has drawn all that the app has sent, and take its transitions to their end.

    The parts of one screen arrive one by one, so call this between seeing one of them and measuring another.
    """
    page.locator(".av").evaluate_all(
        """async (roots, patience) => {
          const {data} = [...Bokeh.documents[0].all_models].find(model => model.data?.echo !== undefined);
          const frame = () => new Promise(requestAnimationFrame);
          const ping = ++data.ping, deadline = Date.now() + patience;
          while (data.echo < ping) if (await frame() && Date.now() > deadline) throw Error("The app does not answer.");
          await frame();
          await frame();
          for (const motion of roots.flatMap(root => root.getAnimations({subtree: true})))
            if (motion instanceof CSSTransition) motion.finish();
        }""",
        PATIENCE_MS,
    )


def overlaps(page, tile=".stage-0"):
    """The pairs of nodes and edge labels in a graph that cover each other, and the texts that leave their node."""
    settle(page)
    return shown(page, f"{tile} .av-graph").evaluate("""root => {
      const box = element => element.getBoundingClientRect();
      const parts = [...root.querySelectorAll(".node, .label")].map(part => [part, box(part.firstChild)]);
      const apart = (a, b) => a.left >= b.right - 1 || a.top >= b.bottom - 1;
      const spills = (text, frame) => text.left < frame.left - 6 || text.right > frame.right + 2;
      return parts.flatMap(([part, frame], index) => [
        ...parts.slice(0, index).filter(([, other]) => !apart(frame, other) && !apart(other, frame))
          .map(([other]) => [part.dataset.id, other.dataset.id]),
        ...[...part.querySelectorAll(":scope > text")].filter(text => spills(box(text), frame))
          .map(text => [part.dataset.id, text.textContent]),
      ]);
    }""")
