"""Files on their way in and out of the browser."""

from collections.abc import Callable
from typing import Any

import panel as pn
import param
from panel.custom import AnyWidgetComponent

from aitools_viz.core.data.reading.options import MAX_BYTES
from aitools_viz.dashboards.components import ZOOMS
from aitools_viz.graphs.palette import THEME
from aitools_viz.labs.base.views import Download

# FilePond's label cannot be set through Panel, so it is hidden until shell.js has set it. A file that has
# arrived gives way to the label again, and the next one replaces it.
_DROPPER_CSS = """
.bk-input-group > .filepond--root {{ margin: 0; min-height: 34px; border: 0; padding: 0; background: none;
  font: 15px "Helvetica Neue", Arial, "Liberation Sans", sans-serif; }}
.filepond--root .filepond--drop-label {{ min-height: 34px; height: 34px; }}
.filepond--root .filepond--drop-label label {{ position: absolute; inset: 0; padding: 0; border: 1px dashed {accent};
  border-radius: 6px; background: {paper}; color: {accent}; font-size: 15px; font-weight: 700; line-height: 32px;
  cursor: pointer; }}
.filepond--root .filepond--drop-label label:hover {{ background: {wash}; }}
.filepond--root .filepond--drop-label label:has(span) {{ font-size: 0; }}
.filepond--root:focus-within .filepond--drop-label label {{ outline: 2px solid {accent}; }}
.filepond--root > .filepond--panel {{ visibility: hidden; }}
.filepond--root .filepond--list-scroller {{ margin: 0; }}
.filepond--root .filepond--file {{ padding-block: 4px; }}
.filepond--root .filepond--file :is(.filepond--file-info-main, .filepond--file-status-main) {{ font-size: 13px; }}
.filepond--root .filepond--file :is(.filepond--file-info-sub, .filepond--file-status-sub) {{ font-size: 13px;
  opacity: 1; }}
[data-filepond-item-state*="invalid"] .filepond--file-info {{ display: none; }}
[data-filepond-item-state*="invalid"] .filepond--file-status-main {{ font-weight: 700; }}
.filepond--item:not([data-filepond-item-state*="invalid"]) .filepond--file-status-sub {{ visibility: hidden; }}
.filepond--item[data-filepond-item-state="processing-complete"] {{ visibility: hidden !important; }}
.filepond--root:has([data-filepond-item-state="processing-complete"]) .filepond--drop-label {{ z-index: 9;
  opacity: 1 !important; visibility: visible !important; transform: none !important; pointer-events: auto !important; }}
"""


class Upload(pn.Column):
    """A drop target that hands each file to `receive(name, bytes)`, and is then ready for the next."""

    def __init__(self, receive: Callable[[str, bytes], None], **params: Any) -> None:
        dropper = pn.widgets.FileDropper(
            max_file_size=f"{MAX_BYTES // 2**20}MB",
            chunk_size=2_000_000,
            layout="compact",
            multiple=False,
            previews=[],
            margin=0,
            sizing_mode="stretch_width",
            stylesheets=[_DROPPER_CSS.format(**THEME) + ZOOMS],
        )
        super().__init__(dropper, **params)
        self._receive = receive
        dropper.param.watch(self._take, "value")

    def _take(self, change: param.parameterized.Event) -> None:
        while change.new:
            name, content = change.new.popitem()
            # Panel decodes a text file only when it is valid UTF-8, so encoding it gives back the very same bytes.
            self._receive(name, content.encode() if isinstance(content, str) else content)


class Downloader(AnyWidgetComponent):
    """Saves a file that a lab made on its own thread. Panel's FileDownload would make it on the server's."""

    file_name = param.String()
    content = param.Bytes(b"")

    _esm = """
    function render({ model }) {
      model.on("change:content", () => {
        if (!model.get("content").byteLength) return;
        const href = URL.createObjectURL(new Blob([model.get("content")]));
        Object.assign(document.createElement("a"), { href, download: model.get("file_name") }).click();
        setTimeout(() => URL.revokeObjectURL(href), 60000);
      });
      return () => {};
    }
    export default { render };
    """

    def hand_over(self, download: Download) -> None:
        self.file_name = download.name
        self.content = download.content
        # Emptied, so that the same file can be asked for again and is not kept in memory.
        pn.state.execute(lambda: setattr(self, "content", b""), schedule=True)
