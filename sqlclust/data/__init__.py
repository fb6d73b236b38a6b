"""The sample tables that the demo and the manual use."""

from pathlib import Path
from typing import Any

SAMPLES = ("geodata", "countries", "iris", "penguins")


def load_samples(connection: Any, names: tuple[str, ...] = SAMPLES) -> None:
    for name in names:
        path = Path(__file__).with_name(f"{name}.parquet")
        # Bound parameters would import pandas, which takes longer than the whole demo.
        connection.read_parquet(str(path)).create(name)
