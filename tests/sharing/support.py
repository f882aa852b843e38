"""Reading an exported page without a browser."""

import gzip
import json
import re
from base64 import b64decode

from tests.labs.support import text


class Page:
    def __init__(self, content):
        self.html = content.decode()
        self.data = json.loads(gzip.decompress(b64decode(re.search('id="recording">(.*?)<', self.html)[1])))
        self.frames = self.data["frames"]
        self.steps = dict(self.data["tracks"][0]["frames"])

    def text(self, number):
        return "".join(self.data["pieces"][piece] for piece in self.data["texts"][number])

    def words(self, frame, name):
        return text(self.text(self.frames[frame]["parts"][name]))

    def scene(self, frame):
        return json.loads(self.text(self.frames[frame]["parts"]["stage"][0][2]))

    def screens(self):
        """All that each frame holds, and what stands outside the frames."""
        for parts in (frame["parts"] for frame in self.frames):
            tiles = [number for tile in parts["stage"] + parts["lower"] for number in tile[1:]]
            yield "".join(map(self.text, [parts["sentence"], parts["inspector"], parts["algorithm"], *tiles]))
        yield re.sub("<(script|style).*?</\\1>", "", self.html, flags=re.DOTALL)
