WRONG_ANSWERS = {
    "df": {
        "my_df = 8 + 4 + 2 + 2": "every cell",
        "my_df = 8 + 4 + 2 + 2 - 1": "not one in all",
        "my_df = 7 + 2 + 1 + 1": "free parameters",
        "my_df = 2**6 - 1": "full table",
        "my_df = 3 + 2 + 1 + 1": "variables in place of cells",
    },
    "pair": {
        "locked_pair = 'CD'": "exactly one set",
        "locked_pair = 'AD'": "share no set",
        "locked_pair = 'B,C'": "two letters",
    },
    "required": {
        "edges = [('E', 'X')]": "still thrown away",
        "edges = [('S', 'B')]": "all three on E",
        "edges = [('E', other) for other in 'XDBLT']": "more than three",
        "edges = 'EX, ED, EB'": "list of pairs",
    },
}

CLAIMS = {
    "table-3": [
        "len(everything) == 78 and everything['df'].equals(everything['paper df'])",
        "np.allclose(everything['kl'], everything['paper kl'], rtol=0, atol=1e-5)",
        "all(np.allclose(run['kl of our search'], run['kl']) for run in [table_1, table_3.loc[:13]])",
        "beaten == [13, 11]",
    ],
    "jump-check": ["np.isclose(paid, published.loc[9, 'true cost']) and paid > 0.22"],
    "chordal-code": [
        "np.allclose(chordal['kl'].diff()[1:], chordal['cost'][1:]) and every_asia.examined == 30_888_596"
    ],
    "explore": [
        "str(explorer.model) == published.loc[8, 'structure']",
        "av.compare_structures(explorer.model, published.loc[9, 'structure']).extra == (('L', 'X'),)",
    ],
    "stop-code": [
        "losses[['AIC', 'BIC', 'test at 5%']].max(axis=None) < 0.03 < losses.filter(like='never').min(axis=None)",
        "(losses['AIC'] < losses['BIC']).nunique() == 2",
    ],
    "beam-code": ["gaps.round().to_numpy().tolist() == [[0] * 6, [0] * 6, [40] * 4 + [23, 0], [40] + [23] * 5]"],
    "distance-code": [
        "distance['share_optimal'].xs('greedy', level=1).tolist() == [0, 1, 0.45]",
        "round(distance.loc[('REINIS', 'greedy'), 'mean_gap']) == 2",
        "distance['mean_gap'].unstack().idxmin(axis=1).tolist() == ['greedy', 'greedy', 'stepwise']",
    ],
    "truth-code": [
        "sorted(map(sorted, against_truth.missing)) == [['B', 'E'], ['D', 'E'], ['E', 'X']]",
        "len(against_truth.extra) == 6 and all({'L', 'T'} & set(edge) for edge in against_truth.extra)",
    ],
    "study-code": [
        "study['share true'].iloc[:3].max(axis=None) == 0",
        "(study['share true'].iloc[3] == 1).tolist() == [False, False, True]",
        "study['wrong edges'].loc['lowest BIC, proven', 50_000] == 1",
        "study['wrong edges'].loc['greedy'].is_monotonic_increasing",
    ],
}
