"""Ids, histories and data frames around a model."""

from .recommender import Recommender

__all__ = ["Recommender"]
