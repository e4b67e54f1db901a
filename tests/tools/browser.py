#!/usr/bin/env python3
"""usage: browser.py FILE [STEP ARGUMENT]...

Opens FILE in headless Chromium and takes the steps in order, with real mouse and key events.
  hover JS, click JS   aim at the middle of the element that the expression gives
  type TEXT, key NAME  send text, or one key such as Escape
  print JS             print the value of the expression
  screenshot PNG
Fails if the page throws or opens a dialog. $CHROMIUM names the browser."""
import base64
import fcntl
import json
import os
import pathlib
import subprocess
import sys
import tempfile

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
         "--window-size=1240,800", "--remote-debugging-pipe"]


class Browser:
    def __init__(self, home):
        commands_in, commands = os.pipe()
        self.replies, replies_out = os.pipe()

        def place_pipes():
            moved = [fcntl.fcntl(fd, fcntl.F_DUPFD, 10) for fd in (commands_in, replies_out)]
            os.dup2(moved[0], 3)
            os.dup2(moved[1], 4)

        # Chromium's sandbox refuses to start as root.
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            [os.environ.get("CHROMIUM", "chromium"), *flags, f"--user-data-dir={home}",
             "about:blank"], preexec_fn=place_pipes, close_fds=False,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands_in)
        os.close(replies_out)
        self.commands = os.fdopen(commands, "wb", buffering=0)
        self.pending, self.session, self.events = b"", {}, set()

    def receive(self):
        while b"\0" not in self.pending:
            self.pending += os.read(self.replies, 1 << 20) or sys.exit("the browser went away")
        text, _, self.pending = self.pending.partition(b"\0")
        message = json.loads(text)
        self.events.add(message.get("method"))
        if "error" in message or \
                self.events & {"Runtime.exceptionThrown", "Page.javascriptDialogOpening"}:
            sys.exit(f"the page failed: {message}")
        return message

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(request).encode() + b"\0")
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def open(self, path):
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.events.clear()
        self.call("Page.navigate", url=pathlib.Path(path).resolve().as_uri())
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def close(self):
        if self.process.poll() is None:
            self.commands.write(b'{"id": 1, "method": "Browser.close"}\0')
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in answer:
            sys.exit(f"{expression}: {answer['result']}")
        return answer["result"].get("value")

    def hover(self, element):
        box = self.evaluate(f"({element}).getBoundingClientRect().toJSON()")
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        return point

    def click(self, element):
        point = self.hover(element)
        for phase in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=phase, button="left", clickCount=1, **point)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def key(self, name):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=name)

    def print(self, expression):
        print(self.evaluate(expression))

    def screenshot(self, path):
        data = self.call("Page.captureScreenshot")["data"]
        pathlib.Path(path).write_bytes(base64.b64decode(data))


def main():
    if len(sys.argv) % 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        browser = Browser(home)
        try:
            browser.open(sys.argv[1])
            for step, argument in zip(sys.argv[2::2], sys.argv[3::2]):
                getattr(browser, step)(argument)
        finally:
            browser.close()


main()
