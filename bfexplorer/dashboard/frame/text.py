"""Words on a page."""

import re
from abc import ABC, abstractmethod
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame.glossary import explained

_TAGS = {"question": "h1", "title": "h2"}
_ROLES = {"problem": "alert", "stale": "status"}
# The library's messages name the command line's options. A page has these controls in their place.
_CONTROLS = {
    "--by codon": "in the settings",
    "--frame": "“Frame”",
    "--genes": "“Choose genes”",
    "--keep-apart": "“Keep similar names apart”",
    "--code": "“Translate to protein”",
    "--kind": "“Sequences are”",
    "--mask-stops": "“Stop codons as missing”",
    "--names": "under “How your files are read”",
    "--rooted": "“Trees are rooted”",
    "--skip": "“Trees to skip”",
    "--taxa": "“Choose taxa”",
    "--translate": "“Translate to protein”",
}
_OPTION = re.compile(rf"(?<![\w-])({'|'.join(_CONTROLS)})(?![\w-])")


def in_page_terms(message: str) -> str:
    message = message.replace(", or name it (--partitions)", "")
    return _OPTION.sub(lambda match: _CONTROLS[match[1]], message)


@cache
def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


class _Markup(pn.pane.HTML):
    """Panel's own update sets every property again, which makes Bokeh walk all the models of the page."""

    priority = False  # so that Panel never chooses it for other strings

    def _update(self, ref: str, model: Any) -> None:
        model.text = escape(self.object)


def html_pane(html: str = "", **options: Any) -> pn.pane.HTML:
    """For markup whose user-supplied parts are already escaped. Prefer `Text`."""
    options = {"sizing_mode": "stretch_width", **options}
    return _Markup(html, stylesheets=[asset("text.css")], disable_math=True, **options)


def scroll_to(css_class: str) -> str:
    """Markup that brings the component with this class into view."""
    return f"""<script>setTimeout(() => [...Bokeh.index.all_views()]
      .find(view => view.model.css_classes?.includes("{css_class}"))
      ?.el.scrollIntoView({{behavior: "smooth"}}), 200)</script>"""


class Part(ABC):
    """Something that Panel's layouts and notebooks can display. Panel's Viewer has its own use for `show`."""

    @abstractmethod
    def __panel__(self) -> pn.viewable.Viewable: ...

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return self.__panel__()._repr_mimebundle_(include, exclude)


class Text(Part):
    """Plain text with tooltips on its technical terms, hidden while empty. Markup in it stays text.

    `kind` is one of body, note, title, question, section, verdict, watch, stale and problem.
    """

    def __init__(self, text: str = "", *, kind: str = "body", **options: Any) -> None:
        self._kind = kind
        self._pane = html_pane(**options)
        self.show(text)

    def show(self, text: str) -> None:
        self.text = text
        tag, role = _TAGS.get(self._kind, "p"), _ROLES.get(self._kind, "")
        html = f'<{tag} class="{self._kind}" role="{role}">{explained(text)}</{tag}>'
        self._pane.param.update(object=html, visible=bool(text))

    def __panel__(self) -> pn.pane.HTML:
        return self._pane
