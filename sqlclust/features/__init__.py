"""From Arrow columns to points: types, missing values, scaling, duplicates and canonical order."""
