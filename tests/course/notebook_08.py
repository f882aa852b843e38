WRONG_ANSWERS = {
    "rows": {"complete_share = 0.3": "All seven"},
    "reading": {"stations = av.read_table(results / 'stations.csv', missing=['-'], day_first=False)": "the dates"},
    "synthetic": {"more_rows = loaded.sample(100, random_state=0)": "evidence"},
}

WARNING_CELLS = {"read-code", "compare-code", "save-code"}

CLAIMS = {
    "score-code": [
        "scores['error in numbers'].idxmax() == scores['labels right'].idxmin() == 'mean or mode'",
        "130 < hidden.sum().sum() < 170 and 0.4 < len(table.dropna()) / len(table) < 0.5",
    ],
    "save-code": [
        "filled.notna().all(axis=None) and filled.where(table.notna()).equals(table)",
        "(loaded.log_likelihood(table) == model.log_likelihood(table)).all()",
        "av.read_table(results / 'filled-example.csv', skip_rows=1).notna().all(axis=None)",
        "(results / 'filled-example.csv').read_text().splitlines()[:2] == text.splitlines()[:2]",
    ],
}
