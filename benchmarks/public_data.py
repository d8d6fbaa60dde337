"""The default graph on three public data sets that cannot be shipped with the project."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import distance

import dwgref
from benchmarks.harness import show

_EARTH_RADIUS = 6371  # km
_REMOVED, _DRAWS = 0.02, 3


def dream3(folder: Path) -> None:
    """Each network's folder holds data.csv (trial, time, genes) and truth.csv (source, target)."""
    rows = {}
    for data in sorted(folder.glob("*/data.csv")):
        network = dwgref.fit(dwgref.read_table(data))
        truth = pd.DataFrame(False, network.names, network.names)
        for source, target in pd.read_csv(data.with_name("truth.csv")).itertuples(index=False):
            truth.loc[source, target] = True
        rows[data.parent.name] = dwgref.roc_curve(network, truth).area, dwgref.score_graph(network, truth).mcc
    table = pd.DataFrame(rows, ["ROC area", "MCC"])
    show("DREAM3", table.assign(mean=table.mean(axis=1)), "{:.3f}")


def stations(folder: Path) -> None:
    """The folder holds data.csv (time, stations) and coords.csv (station, lat, lon)."""
    table = dwgref.read_table(folder / "data.csv")
    network = dwgref.fit(table)
    places = np.radians(pd.read_csv(folder / "coords.csv", index_col=0).loc[network.names, ["lat", "lon"]])
    lat, lon = places.lat, places.lon
    chords = distance.pdist(
        np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    )
    km = 2 * _EARTH_RADIUS * np.arcsin(chords / 2)
    apart, best = (
        pd.DataFrame(distance.squareform(km), places.index, places.index),
        network.edges.head(len(places)),
    )
    lengths = [apart.loc[pair] for pair in zip(best.source, best.target)]
    print(f"\nStations: {len(network.edges)} edges, with {', '.join(network.terms)}.")
    print(f"Median km: {np.median(lengths):.0f} for the best {len(best)}, {np.median(km):.0f} for all pairs.")
    for seed in range(_DRAWS):
        gappy = dwgref.fit(table.mask(np.random.default_rng(seed).random(table.shape) < _REMOVED)).edges
        kept = [len(best.merge(some, on=["source", "target"])) for some in (gappy, gappy.head(len(best)))]
        print(f"With {_REMOVED:.0%} missing, {kept[0]} of those stay edges, and {kept[1]} among the best.")


def flu(file: Path) -> None:
    """Google Flu Trends' export as it is: cities, states and regions. The summary names any adjustment."""
    print(f"\nFlu: {dwgref.fit(dwgref.read_table(file)).summary()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds dream3/, stations165/ and flu/")
    root = parser.parse_args().folder
    dream3(root / "dream3")
    stations(root / "stations165")
    flu(root / "flu/data.txt")
