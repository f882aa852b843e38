"""A small model of every kind, what each answers, and ways to take a file apart."""

import io
import json
import warnings
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

import aitools_viz as av
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.trees.estimators import fit_of

DOCUMENT = "aitools-viz.json"


def _fitted(model):
    penguins = av.load_dataset("penguins")
    return model.fit(penguins.drop(columns="species"), penguins["species"])


def _fitted_to_mass(model):
    penguins = av.load_dataset("penguins").dropna(subset="body_mass_g")
    # Holes that predict the target get a side.
    penguins["year"] = penguins["year"].mask(penguins["body_mass_g"] > 5000)
    return model.fit(penguins[["island", "sex", "year"]], penguins["body_mass_g"])


def _birds():
    return av.load_dataset("penguins")[["species", "sex", "body_mass_g", "bill_length_mm"]][::4]


def _reinis():
    return av.load_dataset("reinis")[["A", "B", "C", "D"]]


def _with_ordered_labels():
    islands = pd.CategoricalDtype(["Torgersen", "Dream", "Biscoe"], ordered=True)
    return av.load_dataset("penguins").astype({"island": islands})


def _hand_built():
    def person(mass, sex):
        return av.Product([mass, av.Categorical("sex", {"female": sex, "male": 1 - sex})])

    light = av.Product([av.Less("body_mass_g", 4000), person(av.Uniform("body_mass_g", 2000, 4000), 0.7)])
    heavy = av.Product(
        [av.GreaterEqual("body_mass_g", 4000), person(av.TruncatedNormal("body_mass_g", 4500, 500, 4000), 0.2)]
    )
    by_mass = av.SumSplit([light, heavy], [2, 3], av.Less("body_mass_g", 4000))
    islands = av.Equal("island", "Dream"), av.NotEqual("island", "Dream"), av.Subset("island", ["Biscoe", "Torgersen"])
    bodies = by_mass, person(av.Normal("body_mass_g", 4200, 800), 0.5), by_mass
    return av.Circuit(av.Sum([av.Product(pair) for pair in zip(islands, bodies, strict=True)], [1, 2, 0.5]))


def _given():
    table = av.Distribution.from_table(_reinis())
    first = av.Distribution({"B": ["y", "n"], "A": ["n", "y"]}, [[0.1, 0.2], [0.7, 0.0]])
    return av.CompositionalModel.from_distributions([first, table.marginal(["C", "D"]), table.marginal(["D", "A"])])


def _unfinished():
    search = av.greedy_search(_reinis(), k=2, required=[("A", "B")], forbidden=[("B", "D")], max_set_size=3, run=False)
    search.step()
    return search


@cache
def _parcels():
    """A file with a column of each kind and notation, and then the types that no file gives."""
    rng, n = np.random.RandomState(0), 60
    sent = pd.Timestamp("2024-01-05") + pd.to_timedelta(rng.randint(300, size=n), "D")
    days = rng.randint(1, 9, n)
    written = {
        "parcel_id": np.arange(n) + 1000,
        "sent": sent.strftime("%d/%m/%y"),
        "due": (sent + pd.to_timedelta(days, "D")).strftime("%Y%m%d"),
        "price": [f"{price:.2f} €".replace(".", ",") for price in days * 2.5 + rng.rand(n)],
        "fine": np.where(days > 5, rng.randint(1, 900, n), 0),
        "depot": np.where(days > 3, rng.choice(["North", "north", "?"], n, p=[0.8, 0.1, 0.1]), "South"),
    }
    table = av.read_table(io.BytesIO(pd.DataFrame(written).to_csv(sep=";", index=False).encode()))
    table["month"] = pd.date_range("2019-01-01", periods=n, freq="MS")
    table["seen"] = (sent + pd.Timedelta(hours=9)).tz_localize("Europe/Prague")
    table["took"] = pd.to_timedelta(days * 24 + rng.randint(24, size=n), "h")
    table["mass"] = (days + rng.rand(n)).round(1).astype("float32")
    table["ticks"] = 2**60 + days * 100 + rng.randint(50, size=n)
    table["returned"] = table["month"] + pd.to_timedelta(rng.randint(40, size=n), "D")
    return table


def _labels_of_every_type():
    prague = ZoneInfo("Europe/Prague")
    labels = [
        *(2**60, float("inf"), (1, "a"), frozenset({2}), b"\x00\xff", Decimal("1.50"), UUID(int=7), date(2024, 1, 31)),
        *(time(9, 30), datetime(2024, 2, 1, 9, tzinfo=prague), pd.Timestamp("2024-03-01", tz=prague), timedelta(1, 2)),
        *(pd.Timedelta(3, "h"), pd.Period("2024-01"), pd.Interval(0, 1)),
    ]
    return av.Distribution({("a", 1): labels}, np.arange(1, 16) / 120)


def _weighted():
    options = {"class_weight": {"Adelie": 0.5}, "ccp_alpha": 0.01, "categorical": {"year"}}
    return _fitted(av.DecisionTree(random_state=0, **options))


_SMALL = {"max_depth": 2, "random_state": 0}
_BUILDERS = {
    "tree": lambda: _fitted(av.DecisionTree(split_family="threshold-single", max_depth=3, random_state=0)),
    "forest": lambda: _fitted(av.RandomForest(3, max_features=1, oob_score=True, **_SMALL)),
    "generative-forest": lambda: _fitted(
        av.GenerativeForest(bounds={"body_mass_g": (2000, None)}, n_estimators=3, max_features=1, **_SMALL)
    ),
    "generative-forest-learnspn": lambda: _fitted(av.GenerativeForest("learnspn", n_estimators=2, **_SMALL)),
    "tree-regressor": lambda: _fitted_to_mass(av.DecisionTreeRegressor(**_SMALL)),
    "forest-regressor": lambda: _fitted_to_mass(av.RandomForestRegressor(2, oob_score=True, **_SMALL)),
    "generative-regressor": lambda: _fitted_to_mass(av.GenerativeForestRegressor(n_estimators=2, **_SMALL)),
    "density-forest": lambda: av.DensityForest(2, **_SMALL).fit(_birds()),
    "circuit-learned": lambda: av.learn_spn(av.load_dataset("penguins"), min_rows=150, random_state=0),
    "circuit-expanded": lambda: example("generative-forest").to_circuit().expand(),
    "circuit-by-hand": _hand_built,
    "distribution": lambda: av.Distribution.from_table(av.load_dataset("penguins")[["sex", "body_mass_g"]], bins=3),
    "model-of-table": lambda: av.learn_compositional(av.load_dataset("penguins")[["species", "sex", "body_mass_g"]]),
    "model-of-ordered-labels": lambda: av.learn_compositional(_with_ordered_labels()[["island", "body_mass_g"]]),
    "circuit-of-an-empty-column": lambda: av.learn_spn(_with_ordered_labels()[["island"]].assign(year=np.nan)),
    "model-of-distributions": _given,
    "model-converted": lambda: av.CompositionalModel(_reinis(), "(B,A)(C)(B,C,D)", pseudo_count=3).to_decomposable(),
    "search-greedy": lambda: av.greedy_search(_reinis(), criterion="bic"),
    "search-published": lambda: av.greedy_search(_reinis(), rule="published"),
    "search-unfinished": _unfinished,
    "search-exhaustive": lambda: av.exhaustive_search(_reinis(), "aic"),
    "search-with-holes": lambda: av.greedy_search(av.load_dataset("penguins")[["species", "sex", "island"]]),
    "search-stepwise": lambda: av.stepwise_search(_reinis(), start="independence"),
}
# These reach the rest of the format, for the guard files.
_RARER = {
    "tree-weighted": _weighted,
    "imputer": lambda: av.Imputer(0).fit(_birds()),
    "imputer-of-dates": lambda: av.Imputer(0).fit(_parcels()[["month", "returned", "depot"]]),
    "density-forest-of-every-column": lambda: av.DensityForest(2, **_SMALL).fit(_parcels()),
    "distribution-of-every-label": _labels_of_every_type,
    "model-with-holes": lambda: av.learn_compositional(_birds()),
    "model-with-holes-as-labels": lambda: av.learn_compositional(_birds(), missing="level"),
    "search-network": lambda: av.stepwise_search(_reinis(), decomposable=False),
}
NAMES, RARER_NAMES = list(_BUILDERS), list(_RARER)


@cache
def example(name):
    with warnings.catch_warnings(action="ignore", category=av.DataWarning):
        return (_BUILDERS | _RARER)[name]()


@cache
def _probe():
    table = pd.concat(
        [av.load_dataset("penguins")[::43].reset_index(drop=True), _reinis()[::231].reset_index(drop=True)], axis=1
    )
    with warnings.catch_warnings(action="ignore", category=av.DataWarning):
        parts = table, _parcels()[: len(table)]
    return pd.concat([part.mask(np.random.RandomState(0).rand(*part.shape) < 0.25) for part in parts], axis=1)


def answers(model):
    """What a model says without drawing, by question, as lists of numbers or of text."""
    if isinstance(model, av.Search):
        table = model.table
        return {
            "structures": table["structure"].tolist(),
            "scores": table[["kl", "df", "free_parameters", "bic", "aic"]].to_numpy(float).ravel().tolist(),
            "moves": [str(move) for move in model.candidates(-1).get("independence", [])],
            "state": [model.stop_reason, str(model.examined)],
            **{f"best {question}": answer for question, answer in answers(model.best).items()},
        }
    if isinstance(model, av.Distribution):
        return {"cells": [str(cell) for cell in model.to_series().index], "shares": model.to_series().tolist()}
    if isinstance(model, av.Imputer):
        filled = model.transform(_probe()[model.feature_names_in_])
        return {f"filled {name}": _plain(column) for name, column in filled.items()}
    found = {}
    if hasattr(model, "predict_proba"):
        found["classes"] = [str(label) for label in model.classes_]
        found["predict_proba"] = model.predict_proba(_rows(fit_of(model).schema)).ravel().tolist()
        found["importances"] = model.feature_importances_.tolist()
    elif hasattr(model, "predict"):
        found["predict"] = _plain(model.predict(_rows(fit_of(model).schema)))
    if hasattr(model, "log_likelihood"):
        found["likelihood"] = np.exp(model.log_likelihood(_rows(schema_of(model)))).tolist()
        for name in schema_of(model).names:
            posterior = model.query(name)
            found[f"query {name}"] = (
                posterior.tolist() if isinstance(posterior, pd.Series) else _plain([posterior.mean])
            )
    if isinstance(model, av.CompositionalModel):
        found["structure"] = [str(model), str(model.df), model.method, str(model.is_optimal)]
    return found


def _plain(values):
    values = pd.Series(values)
    if values.dtype.kind in "Mm":
        return values.dt.as_unit("ms").astype("int64").astype(float).tolist()
    return values.tolist() if values.dtype.kind in "if" else list(map(str, values))


def _rows(schema):
    return _probe().reindex(columns=pd.Index(schema.names, tupleize_cols=False))


def exercise(model):
    """Ask everything. A model may refuse a question, but only with a ValueError."""
    questions = [answers, repr]
    if isinstance(model, av.Search):
        questions += [lambda s: s.model(-1).sample(3), lambda s: hasattr(s, "run") and s.run().table]
    if isinstance(model, av.CompositionalModel):
        questions += [lambda m: m.distributions, lambda m: (m.kl, m.code_length), lambda m: m.to_circuit().sample(3)]
    elif hasattr(model, "to_circuit"):
        questions += [lambda m: m.to_circuit().expand().sample(3), lambda m: m.to_circuit().is_deterministic()]
    if hasattr(model, "impute"):
        questions += [lambda m: m.impute(m.sample(4).mask(np.eye(4, len(schema_of(m)), dtype=bool)))]
        questions += [lambda m: m.impute(_rows(schema_of(m)), "draw"), lambda m: m.outliers(_rows(schema_of(m)))]
    for question in questions:
        try:
            question(model)
        except ValueError:
            continue


def saved(model, **options):
    file = io.BytesIO()
    av.save(model, file, **options)
    return file.getvalue()


def loaded(content):
    return av.load(io.BytesIO(content))


def unpacked(content):
    """A file as one document with NumPy arrays in it, read as docs/formats.md describes."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    document = json.loads(archive.read(DOCUMENT))

    def filled(part, path):
        if path in archive.namelist():
            dtype = np.dtype(part["dtype"]).newbyteorder("<")
            octets = np.frombuffer(archive.read(path), np.uint8)
            if document["version"] > 1:
                octets = octets.reshape(dtype.itemsize, -1).T
            return np.frombuffer(octets.tobytes(), dtype).reshape(part["shape"]).copy()
        if isinstance(part, dict):
            return {key: filled(field, f"{path}/{key}".lstrip("/")) for key, field in part.items()}
        return part

    return filled(document, "")


def packed(document, compression=zipfile.ZIP_STORED):
    members = {}

    def emptied(part, path):
        if isinstance(part, np.ndarray):
            octets = np.frombuffer(part.tobytes(), np.uint8).reshape(-1, part.itemsize)
            members[path] = (octets if document.get("version") == 1 else octets.T).tobytes()
            return {"dtype": part.dtype.name, "shape": part.shape}
        if isinstance(part, dict):
            return {key: emptied(field, f"{path}/{key}".lstrip("/")) for key, field in part.items()}
        return part

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(DOCUMENT, json.dumps(emptied(document, "")))
        for path, content in members.items():
            archive.writestr(path, content, compression)
    return file.getvalue()
