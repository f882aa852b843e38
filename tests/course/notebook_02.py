WRONG_ANSWERS = {
    "bag": {
        "out_of_bag = 0.37": "limit",
        "out_of_bag = 1 - 0.8**5": "in the bag",
        "out_of_bag = 4 / 5": "one draw misses",
        "out_of_bag = 1 / 5": "one draw hits",
        "out_of_bag = 0.8**4": "five draws",
    },
    "trees": {
        "enough_trees = 1 / 0.25": "independent",
        "enough_trees = 1 / 0.05": "not 1 / T",
        "enough_trees = 17": "not the least",
        "enough_trees = 10": "too few",
    },
    "clones": {
        "clones = av.RandomForest(20, bootstrap=False).fit(points, moon)": "max_features",
        "clones = av.RandomForest(20, max_features=None).fit(points, moon)": "bootstrap",
        "clones = av.RandomForest(1).fit(points, moon)": "20 trees",
    },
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
