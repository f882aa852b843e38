"""The Data lab: choosing, uploading and preparing the table that the other labs share."""

from io import BytesIO

from markupsafe import Markup

from aitools_viz.core.data.reading import read_table
from aitools_viz.labs.lab import Lab, action
from aitools_viz.labs.markup import join, table
from aitools_viz.labs.tables import Data
from aitools_viz.labs.views import Tile


class DataLab(Lab):
    title = "Data"

    def rebuild(self) -> None:
        pass

    @action
    def pick(self, name: str) -> Data:
        self.source = Data.of_builtin(name)
        return self.source

    @action
    def upload(self, name: str, content: bytes) -> Data:
        rows = read_table(BytesIO(content))
        self.source = Data(name, rows, rows.columns[-1], f"table = av.read_table({name!r})")
        return self.source

    def sentence(self) -> Markup:
        return join(self.source.name)

    def stage(self) -> list[Tile]:
        return [Tile("Preview", table(list(self.source.table.columns), self.source.table.head(50).to_numpy().tolist()))]

    def inspector(self) -> Markup:
        return Markup("")
