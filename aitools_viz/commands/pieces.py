"""A long text file as several short ones, each under a copy of its heading, so that no length strains the memory."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from aitools_viz.core.data.notation import Notations, notations_in
from aitools_viz.core.data.reading.aitools_dataset import is_aitools_dataset
from aitools_viz.core.data.reading.delimited import decode
from aitools_viz.core.data.reading.files import TableFile, is_packed, open_table
from aitools_viz.core.data.reading.options import Notice, Options, TableError
from aitools_viz.core.reporting import collecting, notify

BYTES_A_PIECE = 2**21
_MOST_LINES_A_CELL, _TELLING_BYTES = 1000, 2**18
_LINE_END = re.compile("\r\n|\r|\n")
_LINE_NUMBERS = re.compile(r"(?<=\b[Ll]ine )\d+|(?<=by line: )\d+(?:, \d+)*")


@contextmanager
def _unzipped(file: IO[bytes]) -> Iterator[Any]:
    file.seek(0)
    is_zipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    try:
        yield gzip.GzipFile(fileobj=file) if is_zipped else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"The gzip file is damaged ({error}). Copy or compress it again.") from None


def is_long_text(file: IO[bytes]) -> bool:
    with _unzipped(file) as plain:
        start = plain.read(2 * BYTES_A_PIECE)
    file.seek(0)
    is_text = not is_packed(start) and not is_aitools_dataset(start[:4096].decode(errors="ignore"))
    return is_text and len(start) == 2 * BYTES_A_PIECE


class Pieces:
    """`count` is about how many there are."""

    def __init__(self, file: IO[bytes], options: Options, known: Notations) -> None:
        self.file, self.options, self.known = file, options, known
        # The first letter with an accent may come late.
        with _unzipped(file) as plain:
            self.start, self.count = plain.read(4096), 1
            telling = self.start + (b"" if b"\0" in self.start else plain.readline())
            while block := plain.read(BYTES_A_PIECE):
                block, self.count = block + plain.readline(_TELLING_BYTES), self.count + 1
                if b"\0" not in self.start and len(telling) < _TELLING_BYTES and not block.isascii():
                    telling += b"".join(islice((own for own in block.splitlines(True) if not own.isascii()), 1000))
        encoding = decode(telling, options.encoding)[1]
        self.encoding = "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding

    def rewritten(self, rewrite: Callable[[TableFile], bytes]) -> Iterator[bytes]:
        """The file that `rewrite` makes of each piece, which must keep its lines, joined under the first's heading."""
        heading, skipped, options, known, columns = "", 0, self.options, self.known, None
        for text, is_last in self._texts():
            own = replace(options, encoding="utf-8", skip_footer=self.options.skip_footer if is_last else 0)
            with _lines_shifted(len(_LINE_END.findall(heading)), skipped):
                piece = open_table(io.BytesIO((heading + text).encode()), own, known)
            assert piece.layout is not None
            if columns is not None and list(piece.table) != columns:
                raise TableError(f"From line {skipped + 1} on, the file has other columns. Split it there.")
            new, lines = rewrite(piece).decode(), len(_LINE_END.findall(text))
            if columns is None:
                above = int(piece.layout.grid.lines[piece.layout.rows[0]]) - 1
                heading, columns = _first_lines(text, above), list(piece.table)
                options, known = _settled(options, piece, above), {**notations_in(piece.table), **known}
                encoder, lines = codecs.getincrementalencoder(self._encoding_for(new))(), lines - above
                # A new column's name may have a line break.
                repeated = above + _breaks_in_heading(new, piece)
            else:
                new = new.removeprefix(_first_lines(new, repeated))
            skipped += lines
            yield encoder.encode(new)

    def _encoding_for(self, text: str) -> str:
        try:
            text.encode(self.encoding)
        except UnicodeEncodeError as error:
            notify(f"The file was written as UTF-8, since {self.encoding} has no {text[error.start]!r}.")
            return "utf-8-sig"
        return self.encoding

    def _texts(self) -> Iterator[tuple[str, bool]]:
        """Each ends with a record. The last is long enough to hold the whole footer."""
        quote = '"' if self.options.quote is None else self.options.quote
        with _unzipped(self.file) as plain:
            reader = io.TextIOWrapper(plain, self.encoding, newline="")

            def following() -> str:
                lines = reader.readlines(BYTES_A_PIECE)
                quotes = "".join(lines).count(quote) if quote else 0
                for _ in range(_MOST_LINES_A_CELL):
                    if quotes % 2 == 0:
                        break
                    lines.append(reader.readline())
                    quotes += lines[-1].count(quote)
                return "".join(lines)

            try:
                text, after = following(), following()
                while len(after) >= BYTES_A_PIECE:
                    yield text, False
                    text, after = after, following()
                yield text + after, True
            except UnicodeError as error:
                raise TableError(f"The file cannot be read with encoding={self.encoding!r}: {error}.") from None


def _settled(options: Options, first: TableFile, above: int) -> Options:
    """What the first piece showed, so that no later one is read in another way. It has `above` lines of heading."""
    assert first.layout is not None and first.dialect is not None
    options = replace(options, separator=first.dialect.separator)
    # Naming the usual quote would forbid stray ones.
    options = options if first.dialect.quote == '"' else replace(options, quote=first.dialect.quote)
    is_plain = above == (first.layout.header is not None)
    return replace(options, header=above == 1, skip_rows=0) if is_plain else options


def _first_lines(text: str, count: int) -> str:
    return text[: max((end.end() for end in islice(_LINE_END.finditer(text), count)), default=0)]


def _breaks_in_heading(new: str, piece: TableFile) -> int:
    assert piece.layout is not None and piece.dialect is not None
    if piece.layout.header is None:
        return 0
    start = len(_first_lines(new, int(piece.layout.grid.lines[piece.layout.header]) - 1))
    breaks = len(_LINE_END.findall(new, start, piece.dialect.spans(new, start, len(new))[-1][1]))
    return breaks - sum(name.count("\n") for name in piece.layout.grid.row(piece.layout.header))


@contextmanager
def _lines_shifted(above: int, skipped: int) -> Iterator[None]:
    """The reader's messages count the lines of the whole file, in which `skipped` more follow the heading."""

    def shifted(message: str) -> Notice:
        text = _LINE_NUMBERS.sub(
            lambda found: ", ".join(str(line + skipped * (line > above)) for line in map(int, found[0].split(", "))),
            getattr(message, "doubt", message),
        )
        return Notice(text, *getattr(message, "fixes", ()))

    try:
        with collecting() as notices:
            yield
    except TableError as error:
        raise TableError(shifted(error.notice).doubt, *error.fixes) from None
    for notice in notices:
        notify(shifted(notice))
