"""Self-contained HTML pages. Whatever is put on one is escaped, so it stays text."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

from batchproof.oracle import InputError

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { margin-bottom: 0 } h2 { margin-top: 2rem; font-size: 1.2rem }
.pass { color: #1a7f37 } .fail { color: #cf222e } .inconclusive { color: #9a6700 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.2rem .25rem 0;
         border-bottom: 1px solid #d8dee4; min-width: 5rem }
img { max-width: 100% }
"""


class Page:
    def __init__(self, title: str, tone: str = "") -> None:
        self.title, self.parts = title, [f'<h1 class="{escape(tone)}">{escape(title)}</h1>']

    def heading(self, text: str) -> None:
        self.parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self.parts.append(f"<p>{escape(text)}</p>")

    def table(self, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
        def line(tag: str, cells: Iterable[object]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

        lines = [line("th", headings), *(line("td", row) for row in rows)]
        self.parts.append(f"<table>{''.join(lines)}</table>")

    @contextmanager
    def figure(self, description: str, height: float = 3.5) -> Iterator[Any]:
        """A Matplotlib figure, which joins the page once it is drawn."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context({"axes.spines.top": False, "axes.spines.right": False}):
            yield (figure := Figure(figsize=(9, height), layout="constrained"))
            figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
        data = base64.b64encode(image.getvalue()).decode()
        self.parts.append(
            f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">'
        )

    def save(self, path: Path) -> None:
        head = '<!doctype html><html lang="en"><meta charset="utf-8">'
        head += '<meta name="viewport" content="width=device-width">'
        head += f"<title>{escape(self.title)}</title><style>{STYLE}</style>"
        try:
            path.write_text("\n".join([head, *self.parts, "</html>"]), encoding="utf-8")
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Choose another path."
            ) from None
