"""Example data, as labelled frames whose ``attrs["credit"]`` says whom to thank.

All but `macro` are downloaded once, and checked against a SHA-256 hash. They are kept in the folder
that the environment variable ``DWGREF_DATA`` names, or else in the user's cache.
"""

import os
import tarfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dwgref.runtime.arguments import position_of

_HOST = "https://raw.githubusercontent.com"
_MOLENE = "bgirault-usc/Molene-Dataset/a32fd4459e8ecaf986477a459b1a50b94dc75ab3/Original_Data"
_FILES = {
    "flu/data.txt": (
        "skeeto/flu-trends-timeline/76502b9ec3b7e91ed96536f699fc2f56f5dc39c8/data.txt",
        "acd0d9a7d0b280ae40eadb4a1680bd2675e6375cf2d8d7f27c76a0aa44ab1698",
    ),
    "weather/RADOMEH.tar.gz": (
        f"{_MOLENE}/RADOMEH.tar.gz",
        "15755616c0de991571518eb3aa319dedbb668955058335e3abc461827b32c803",
    ),
    "weather/weather_stations.csv": (
        f"{_MOLENE}/weather_stations.csv",
        "0c17e597f87ff7c171c1cf3d150cc7c7cd449a774f425bde33094fffd595ae81",
    ),
    "fmri/fmri_timeseries.csv": (
        "nipy/nitime/7f117d6171e00755130fd2772e298477498eca87/nitime/data/fmri_timeseries.csv",
        "b272a7a8e1981d1b4542e739e5244be41c1bfee8a8d3cd224b87605ec72c2ffd",
    ),
}
_METEO_FRANCE = "Météo-France (Etalab Open Licence): the Molène data, mirrored by Benjamin Girault"


def macro() -> pd.DataFrame:
    """Quarterly US growth rates in percent, 1959 to 2009, and changes in interest and unemployment."""
    from statsmodels.datasets import macrodata

    raw = macrodata.load_pandas().data
    raw.index = pd.period_range("1959Q1", periods=len(raw), freq="Q", name="quarter")
    levels = {"realgdp": "GDP", "realcons": "consumption", "realinv": "investment", "realgovt": "government"}
    levels |= {"realdpi": "income", "cpi": "prices", "m1": "money"}
    rates = {"tbilrate": "interest rate", "unemp": "unemployment"}
    table = pd.concat([100 * np.log(raw[list(levels)]), raw[list(rates)]], axis=1).diff().iloc[1:]
    credit = "statsmodels' macrodata (public domain), from FRED and the US Bureau of Labor Statistics"
    return _credited(table.rename(columns=levels | rates), credit)


def flu() -> pd.DataFrame:
    """Google Flu Trends for the 50 states and the District of Columbia: weekly, 2003 to January 2013.

    Some states start late, and hold NaN until then. The file's last week is partial, and is left out.
    """
    table = pd.read_csv(_fetch("flu/data.txt"), skiprows=11, index_col=0, parse_dates=True)
    states = table.loc[:, "Alabama":"Wyoming"].iloc[:-1].astype(float)
    return _credited(states, "Data Source: Google Flu Trends (http://www.google.org/flutrends)")


def weather() -> pd.DataFrame:
    """Hourly temperature in °C in January 2014, at the 32 stations around Brittany that have no gap."""
    names, series = _stations()["name"], {}
    with tarfile.open(_fetch("weather/RADOMEH.tar.gz")) as archive:
        for member in (member for member in archive if member.name.startswith("RADOMEH")):
            table = pd.read_csv(
                archive.extractfile(member),
                na_values="mq",
                comment="E",  # each file ends with a line "EOF"
                usecols=["numer_sta", "date", "t"],
                index_col=False,
            )
            if len(table) and (station := table.numer_sta.iloc[0]) in names.index:
                times = pd.to_datetime(table.date.astype(str), format="%Y%m%d%H%M%S", utc=True)
                series[names[station]] = pd.Series(table.t.to_numpy() - 273.15, times)
    table = pd.DataFrame(series).dropna(axis=1).sort_index(axis=1).rename_axis("time")
    return _credited(table, _METEO_FRANCE)


def weather_stations() -> pd.DataFrame:
    """The stations' `longitude` and `latitude` in degrees, as ``Network.plot(positions=...)`` takes them."""
    return _credited(_stations().set_index("name"), _METEO_FRANCE)


def fmri() -> pd.DataFrame:
    """A resting-state scan: 250 samples, 1.89 s apart, of 28 regions and the nuisances WM, Vent and Brain."""
    return _credited(
        pd.read_csv(_fetch("fmri/fmri_timeseries.csv")), "Beth Mormino's scan, from nitime (BSD-3-Clause)"
    )


def is_cached(name: str) -> bool:
    """Whether the files of ``"flu"``, ``"weather"`` or ``"fmri"`` are at hand, and need no download."""
    known = sorted({file.split("/")[0] for file in _FILES})
    folder = known[position_of(name, known, "data set")]
    return all(_path(file).exists() for file in _FILES if file.startswith(f"{folder}/"))


def _stations() -> pd.DataFrame:
    table = pd.read_csv(_fetch("weather/weather_stations.csv"), index_col=0)

    def degrees(column: pd.Series) -> pd.Series:
        parts = column.str.extract(r"(\d+)°(\d+)'(\d+)\W?([NSEW])")
        return (parts[[0, 1, 2]].astype(float) @ [1, 1 / 60, 1 / 3600]) * np.where(
            parts[3].isin(["S", "W"]), -1, 1
        )

    places = {"longitude": degrees(table.Longitude), "latitude": degrees(table.Latitude)}
    return pd.DataFrame({"name": table.Nom.str.strip(), **places})


def _credited(table: pd.DataFrame, credit: str) -> pd.DataFrame:
    table.attrs["credit"] = credit
    return table


def _pooch() -> Any:
    with warnings.catch_warnings():  # in a notebook, importing it asks for widgets that are not used here
        warnings.filterwarnings("ignore", "IProgress not found")
        import pooch
    return pooch


def _path(name: str) -> Path:
    return Path(os.environ.get("DWGREF_DATA") or _pooch().os_cache("dwgref")).expanduser() / name


def _fetch(name: str) -> Path:
    pooch, path = _pooch(), _path(name)
    url, digest = f"{_HOST}/{_FILES[name][0]}", _FILES[name][1]
    if path.exists():  # checked here, because pooch would overwrite a file that differs
        if pooch.file_hash(path) != digest:
            raise ValueError(f"{path} is not the file at {url}. Move it away, and it will be downloaded.")
        return path
    try:
        return Path(pooch.retrieve(url, digest, path.name, path.parent))
    except OSError as error:
        raise FileNotFoundError(
            f"{name} could not be downloaded ({type(error).__name__}). Save {url} as {path}, "
            f"or set DWGREF_DATA to a folder that holds {name}."
        ) from None
