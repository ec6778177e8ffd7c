"""Ready-made mappers, reducers and stages."""

from engine.lib.folds import Count, Max, Mean, Min, Sum
from engine.lib.ranking import SortByValue, Top
from engine.lib.text import ValueAsKey, Words

__all__ = ["Count", "Max", "Mean", "Min", "SortByValue", "Sum", "Top", "ValueAsKey", "Words"]
