WRONG_ANSWERS = {
    "shrink": {
        "deviation = 800": "the spread does not",
        "deviation = 0.64 * 800": "variance that shrinks",
        "deviation = 0.36**0.5 * 800": "64% that are known",
        "deviation = 0.64 * 800**2": "Take its root",
    },
    "rubin": {
        "pooled_error = 2": "within one table",
        "pooled_error = 4 + 4 / 3 * 9": "Take its root",
        "pooled_error = (4 + 9) ** 0.5": "1 + 1/m",
        "pooled_error = (2 + 4 / 3 * 9) ** 0.5": "squared standard errors",
        "pooled_error = (4 + 4 / 3 * np.var([7, 10, 13])) ** 0.5": "ddof=1",
    },
    "shift": {
        "extra_grams = 4400 - pooled['estimate']": "every bird",
        "extra_grams = (4400 - pooled['estimate']) / holed.mass.notna().mean()": "that were weighed",
    },
}

CLAIMS = {
    "mean-code": [
        "quick['mean'].iloc[0] - 250 > quick['mean'].iloc[1] == quick['mean'].iloc[2]",
        "(quick[['deviation', 'correlation']].diff().iloc[1:] < 0).all(axis=None)",
    ],
    "explore": [
        "abs(small.query('mass', explorer.evidence).mean - truth.mass[truth.flipper.between(215, 225)].mean()) < 100",
        "small.query('mass', {'flipper': (180, 190)}).mean < small.query('mass').mean",
    ],
    "guess-code": [
        "(abs(better['mean'] - truth.mass.mean()) < 50).all() and misses[1] < misses[2]",
        "(off := better - better.iloc[0]).correlation['best guesses'] > abs(off.correlation['draws'])",
        "abs(off.deviation['draws']) < 30 < -off.deviation['best guesses'] and drawn.mass.isin(holed.mass).all()",
    ],
    "multiple-code": [
        "np.isclose(pooled['std_error'] ** 2, within + 1.05 * between)",
        "1 < pooled['std_error'] / errors.mean() < 1.2 and pooled['low'] < truth.mass.mean() < pooled['high']",
    ],
    "coverage-code": [
        "0.4 < study(0, 'x').y.isna().mean() < 0.6",
        "held['filled with the mean'] < held['rows dropped'] < 0.3 < held['one table of draws'] < 0.8",
        "held['five tables, pooled'] >= 0.88",
    ],
    "not-at-random-code": ["max(held_not_at_random.values()) <= 0.2"],
    "shift-solution": ["round((4400 - pooled['estimate']) / is_hole.mean(), -2) == 500"],
}
