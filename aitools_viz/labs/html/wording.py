"""The core's messages name arguments and functions. On a page they name its controls instead."""

import re

OPTION_LABELS = {
    "separator": "Separator",
    "header": "The first row holds",
    "decimal": "Decimal mark",
    "day_first": "Dates start with",
    "year_first": "24-01-15 is in",
    "merge_case": "Low and low are",
    "ragged": "Uneven rows are",
    "quote": "Quotes",
    "skip_rows": "Lines above the table",
    "skip_footer": "Rows to drop at the end",
    "last_year": "Two-digit years up to",
    "encoding": "Encoding",
    "sheet": "Sheet",
    "missing": "Also missing",
    "not_missing": "Not missing",
    "text": "Columns kept as text",
    "numeric": "Columns of plain numbers",
    "names": "Column names",
}
"""The controls of the reader's options."""

PHRASES = {
    "lower n_estimators": "lower “Trees”",
    "raise min_samples_leaf": "raise “Fewest rows in a leaf”",
    "a larger min_samples_leaf": "raise “Fewest rows in a leaf”",
    "with holes='random'": "with holes sent to a random side",
    "set max_depth": "set “Greatest depth”",
    "use split_family='threshold-single'": "set “Split labels by” to “One label”",
    "Use oob_score=False.": "Merge the rare ones.",
    "regressor, bin it with pandas.qcut, or use .astype('category')": (
        "regression tree by making it continuous on the Data page, or make it categorical there"
    ),
    "Unknown label type: the": "The",
    "cells n_clusters can": "cells “Clusters, K” can",
    " (max_set_size)": "",
    "use missing='observed'": "set “Holes” to “Are unknown”",
    "Use a decomposable one, or pseudo_count=0 with missing='drop'.": "Use a decomposable one.",
    ", or use a pseudo_count above 0": "",
    "Use method='stepwise', or choose": "Choose",
    " Use learn_compositional, which proves the best model for more.": "",
    "Use a stepwise search (stepwise_search, learn_compositional)": "Set “Search” to “From a tree”",
    "or use learn_compositional": "or set “Search” to “From a tree”",
    "counts=False makes": "Unticking “Read as frequencies” makes",
    "or save with the table kept (rows=True)": "or tick “Keep the table in the file” before you download it",
    " Use log_likelihood(table).": "",
    " For a table, use read_table.": "",
    "Read the file with day_first": f"Set “{OPTION_LABELS['day_first']}”",
    "set separator": f"set “{OPTION_LABELS['separator']}”",
    "with encoding=": "with the encoding ",
    "with names=[...]": f"under “{OPTION_LABELS['names']}”",
    "skip_rows and skip_footer": f"“{OPTION_LABELS['skip_rows']}” and “{OPTION_LABELS['skip_footer']}”",
    "Read its file with decimal=": f"Set its “{OPTION_LABELS['decimal']}” to ",
    "is None or NaN": "is empty",
}
_OPTION = re.compile(rf"^({'|'.join(OPTION_LABELS)})(?= (takes|names|must) )")
_FIXES = re.compile(r" Options: .*\(\w+=.*\)\.$")
# Quoted text is the user's own, and may look like anything.
_QUOTED = r"""(?<!\w)'[^']*'|"[^"]*"|“[^”]*”"""
_PHRASE = re.compile("|".join([*map(re.escape, PHRASES), _QUOTED]))
_SENTENCE = re.compile(rf"(?:{_QUOTED}|.)+?(?:\.(?= [A-Z])|$)", re.DOTALL)
_ARGUMENT = re.compile(r"\b[a-z_]+=[^ ]")


def in_page_words(message: str) -> str:
    """Advice that no control can follow is left out.

    >>> in_page_words("To make it smaller, set max_depth. Or pass n_jobs=1.")
    'To make it smaller, set “Greatest depth”.'
    """
    message = _OPTION.sub(lambda name: f"“{OPTION_LABELS[name[0]]}”", _FIXES.sub("", message))
    sentences = _SENTENCE.findall(_PHRASE.sub(lambda found: PHRASES.get(found[0], found[0]), message))
    return "".join(own for i, own in enumerate(sentences) if not i or not _ARGUMENT.search(re.sub(_QUOTED, "_", own)))
