"""What the commands give: their JSON, with arrays, tables and ways to pass it on."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native, _notebook
from ._calls import finish
from ._errors import EpiscopeError, warn
from ._files import write_whole

if TYPE_CHECKING:
    import pandas

WORKSPACE_MARK = b"EPISCOPE"


def _frame(content: Any) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(content)


class Fields(dict[str, Any]):
    """An object of the JSON, whose fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


@dataclass(frozen=True)
class Kept:
    """The workspace as a command left it."""

    link: dict[str, str] | None
    workspace: bytes
    unsaved: list[str]
    catalogue: bytes

    def file(self) -> bytes:
        if not self.workspace:
            raise EpiscopeError(" ".join(self.unsaved) or "This result was made without a workspace.")
        return self.workspace


class Entry:
    """One of a list in the JSON. Any of its fields is an attribute."""

    policy: str
    env: str
    # Every option that made it. Passed back, they make it again.
    trial: dict[str, Any]

    def __init__(self, json: dict[str, Any]) -> None:
        self.json = json

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("json", ()):
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return self.json[name]

    def _row(self) -> dict[str, Any]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        row = self._row()
        return _notebook.table(
            list(row), [[f"{own:.5g}" if isinstance(own, float) else str(own) for own in row.values()]]
        )


class Result(Entry):
    """One policy on one environment. Element `i` of each array is of the episode with the seed `seed + i`."""

    seed: int

    @functools.cached_property
    def returns(self) -> NDArray[np.float64]:
        return np.array(self.json["returns"], np.float64)

    @functools.cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.array(self.json["lengths"], np.int64)

    @functools.cached_property
    def terminated(self) -> NDArray[np.bool_]:
        return np.array(self.json["terminated"], np.bool_)

    @functools.cached_property
    def ends(self) -> NDArray[np.str_]:
        """Why each episode ended, in words."""
        return np.array(self.json["ends"], np.str_)

    @functools.cached_property
    def measures(self) -> dict[str, NDArray[np.float64]]:
        return {name: np.array(values, np.float64) for name, values in self.json["measures"].items()}

    @property
    def seeds(self) -> NDArray[np.int64]:
        return self.seed + np.arange(len(self.returns), dtype=np.int64)

    @property
    def summary(self) -> Fields:
        return Fields(self.json["summary"])

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each episode."""
        names = {name: self.json[name] for name in ("policy", "env", "method", "run")}
        episodes = {"seed": self.seeds, "return": self.returns, "length": self.lengths}
        return _frame(names | episodes | {"terminated": self.terminated, "end": self.ends} | self.measures)

    def _row(self) -> dict[str, Any]:
        summary, (low, high) = self.summary, self.summary.ci95 or (np.nan, np.nan)
        numbers = {name: value for name, value in summary.items() if isinstance(value, (int, float))}
        first = {"episodes": summary.episodes, "mean": summary.mean, "ci95_low": low, "ci95_high": high}
        return {"policy": self.policy, "env": self.env} | first | numbers | self.json["metrics"]

    def __repr__(self) -> str:
        summary = self.summary
        interval = " (95% CI {:.5g} to {:.5g})".format(*summary.ci95) if summary.ci95 else ""
        mean = f"mean {summary.mean:.5g}{interval} over {summary.episodes:,} episodes"
        return f"{self.policy} on {self.env}: {mean}"


class Search(Entry):
    """The search for one policy's failures on one environment."""

    # None if nothing failed. Then only the upper end of `ci95` is given.
    probability: float | None
    ci95: list[float | None]
    endings: dict[str, float]
    failures: list[dict[str, Any]]
    episodes: int

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each failure that was kept."""
        return _frame([{"policy": self.policy, "env": self.env} | failure for failure in self.failures])

    def _row(self) -> dict[str, Any]:
        found = {"probability": self.probability, "ci95_low": self.ci95[0], "ci95_high": self.ci95[1]}
        return {"policy": self.policy, "env": self.env} | found | {"episodes": self.episodes}

    def __repr__(self) -> str:
        low, high = self.ci95
        if self.probability is None:
            return f"{self.policy} on {self.env}: no failure; its probability is below {high:.3g}"
        estimate = f"{self.probability:.3g} (95% CI {low:.3g} to {high:.3g})"
        return f"{self.policy} on {self.env}: fails with probability {estimate}"


class Outcome:
    """`json` is what the command line prints with `--json`."""

    def __init__(self, json: dict[str, Any], kept: Kept | Callable[[], Kept]) -> None:
        self.json = json
        self._kept = kept

    @property
    def warnings(self) -> list[str]:
        return list(self.json["warnings"])

    def _keep(self) -> Kept:
        if not isinstance(self._kept, Kept):
            self._kept = self._kept()
        return self._kept

    def link(self, site: str | None = None) -> str:
        """A link to the summary. `site` is the address of the page that it opens."""
        link = self._keep().link or {"Err": "This result was made without a link."}
        if "Err" in link:
            raise EpiscopeError(link["Err"])
        return link["Ok"] if site is None else f"{site}#{link['Ok'].partition('#')[2]}"

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes a workspace file, which the page opens. It replaces only another workspace file."""
        kept, target = self._keep(), Path(path).resolve()
        if target.exists():
            with target.open("rb") as old:
                if old.read(len(WORKSPACE_MARK)) not in (b"", WORKSPACE_MARK):
                    raise FileExistsError(f"{path} is not a workspace; name another file, or remove it first")
        write_whole(target, kept.file())
        for lacking in kept.unsaved:
            warn(f"The workspace lacks {lacking}")
        return Path(path)

    def _repr_html_(self) -> str | None:
        kept = self._keep()
        if not kept.workspace:
            return None
        return _notebook.html(finish(_native.exhibits_of(kept.catalogue, kept.workspace)).about)


E = TypeVar("E", bound=Entry)


class Entries(Outcome, Generic[E]):
    """An entry for each policy and environment. With only one, its fields are attributes here too."""

    _entries: Sequence[E]

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[E]:
        return iter(self._entries)

    def __getitem__(self, index: int) -> E:
        return self._entries[index]

    @property
    def _only(self) -> E:
        if len(self) != 1:
            raise ValueError(f"there are {len(self)} results; take one, as in results[0], or use to_pandas()")
        return self[0]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "json" or not any(hasattr(entry, name) for entry in self):
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return getattr(self._only, name)

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows of all entries."""
        import pandas

        return pandas.concat([entry.to_pandas() for entry in self], ignore_index=True)

    def summaries(self) -> "pandas.DataFrame":
        """A row for each entry."""
        return _frame([entry._row() for entry in self])

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))


class Evaluation(Entries[Result]):
    def __init__(self, json: dict[str, Any], kept: Kept) -> None:
        super().__init__(json, kept)
        self.results = self._entries = [Result(entry) for entry in json["results"]]

    @property
    def returns(self) -> NDArray[np.float64]:
        return self._only.returns

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self._only.lengths

    @property
    def summary(self) -> Fields:
        return self._only.summary

    @property
    def findings(self) -> list[Fields]:
        return [Fields(finding) for finding in self.json["findings"]]

    @property
    def statistics(self) -> Fields:
        """Over training runs, and between policies on the same seeds."""
        return Fields(self.json["statistics"])


class Searches(Entries[Search]):
    def __init__(self, json: dict[str, Any], kept: Kept) -> None:
        super().__init__(json, kept)
        self.searches = self._entries = [Search(entry) for entry in json["searches"]]

    @property
    def probability(self) -> float | None:
        return self._only.probability


class Inspection(Outcome):
    """What rollouts and logs hold. They may be large, so they are read again to be drawn, linked or saved."""

    @functools.cached_property
    def files(self) -> dict[str, Fields]:
        """By path. A rollout's `returns` are an array."""
        files = self.json["files"].items()
        return {path: Fields(own, returns=np.array(own["returns"], np.float64)) for path, own in files}

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each series of a log, and for the returns of a rollout's finished episodes."""
        rows = []
        for path, own in self.files.items():
            series = dict(own.series)
            if (returns := np.delete(own.returns, own.unfinished) if own.returns.size else own.returns).size:
                series["return"] = {
                    "count": returns.size,
                    "first": returns[0],
                    "last": returns[-1],
                    "mean": returns.mean(),
                }
            rows += [
                {"file": path, "kind": own.kind, "series": name} | numbers for name, numbers in series.items()
            ]
        return _frame(rows)

    def __repr__(self) -> str:
        return "\n".join(f"{path}: a {own['kind']}" for path, own in self.json["files"].items())


@dataclass(frozen=True)
class Report:
    """The folder that `report` has written."""

    folder: Path
    files: list[Path]

    def __fspath__(self) -> str:
        return str(self.folder)

    def _repr_html_(self) -> str:
        def exhibit(path: Path) -> dict[str, Any]:
            text = path.read_text(encoding="utf-8")
            content = {"svg": text} if path.suffix == ".svg" else {"sentences": text.splitlines()}
            return {"title": path.name, "note": "", **content}

        return _notebook.html(exhibit(path) for path in self.files if path.suffix in (".svg", ".txt"))
