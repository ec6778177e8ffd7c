"""Ready-made mappers, reducers and stages."""

from typing import TYPE_CHECKING

from engine.lazy import exports

if TYPE_CHECKING:
    from engine.lib.command import Command as Command
    from engine.lib.distinct import Distinct as Distinct
    from engine.lib.fields import Fields as Fields
    from engine.lib.folds import Count as Count
    from engine.lib.folds import Max as Max
    from engine.lib.folds import Mean as Mean
    from engine.lib.folds import Min as Min
    from engine.lib.folds import Sum as Sum
    from engine.lib.ngrams import NGrams as NGrams
    from engine.lib.ranking import SortByValue as SortByValue
    from engine.lib.ranking import Top as Top
    from engine.lib.regex import Regex as Regex
    from engine.lib.text import ValueAsKey as ValueAsKey
    from engine.lib.text import Words as Words
else:
    __getattr__, __all__ = exports(
        __name__,
        {
            "command": "Command",
            "distinct": "Distinct",
            "fields": "Fields",
            "folds": "Count Max Mean Min Sum",
            "ngrams": "NGrams",
            "ranking": "SortByValue Top",
            "regex": "Regex",
            "text": "ValueAsKey Words",
        },
    )
