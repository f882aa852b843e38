WRONG_ANSWERS = {
    "bag": {"out_of_bag = 0.368": "Five draws"},
    "trees": {"enough_trees = 4": "Solve"},
    "clones": {"clones = av.RandomForest(20, bootstrap=False).fit(points, moon)": "max_features"},
}

OTHER_ANSWERS = {
    "clones": ["clones = av.RandomForest(20, max_features=2, bootstrap=False, max_depth=2).fit(points, moon)"]
}

CLAIMS = {
    "more-trees": ["by_size[1] > 3 * by_size[27] and by_size[27] - 0.02 < by_size[243] <= by_size[27]"],
    "decorrelation": [
        "by_features['agreement'].is_monotonic_increasing",
        "by_features['error of one tree'].is_monotonic_decreasing",
        "by_features['error of 100 trees'].idxmax() == 13",
    ],
    "oob-code": ["abs(1 - forest.oob_score_ - by_size[243]) < 0.015"],
    "importance-code": [
        "set(importance.index[-3:]) == {'bill_length_mm', 'bill_depth_mm', 'flipper_length_mm'}",
        "importance['noise'] > importance[['sex', 'year']].max()",
    ],
}
