"""What a page says about the work in hand: its progress, what went wrong, and what the data made the lab do."""

from dataclasses import dataclass

from markupsafe import Markup

from aitools_viz.labs.html.markup import bold, button, join, tag
from aitools_viz.labs.html.wording import in_page_words


@dataclass(frozen=True)
class Status:
    """`task` is empty when no long job is running."""

    task: str = ""
    done: int = 0
    total: int | None = None
    is_compiling: bool = False
    error: str = ""
    notices: tuple[str, ...] = ()
    offers_undo: bool = False

    def markup(self, in_app: bool = True) -> Markup:
        """A notebook has no settings to point to, so there the advice stays in Python."""
        worded = in_page_words if in_app else str
        close = button("✕", "dismiss", style="quiet", aria_label="Dismiss")
        notices = [tag("div", worded(notice)) for notice in self.notices]
        undo = button("Undo", "undo", style="primary", data_once=True) if self.offers_undo else None
        return join(
            tag("div.message.busy", self._progress(), button("Cancel", "cancel"), role="status") if self.task else None,
            tag("div.message.error", tag("div", worded(self.error)), close, role="alert") if self.error else None,
            tag("div.message", tag("div", notices), undo, close, role="status") if notices else None,
        )

    def _progress(self) -> Markup:
        if self.is_compiling:
            reason = " This happens on first use only, and takes some seconds."
            return tag("div", bold("Compiling the kernels."), reason, tag("progress"))
        if not self.total:
            return tag("div", bold(f"{self.task}…"), tag("progress"))
        bar = tag("progress", value=self.done, max=self.total)
        return tag("div", bold(self.task), f": {self.done:,} of {self.total:,}", bar)
