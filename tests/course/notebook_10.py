WRONG_ANSWERS = {
    "share": {
        "density_gain = 0.8 + 0.8 + 0.2": "Leave out a",
        "density_gain = (0.8 + 0.2) / 2": "do not average",
        "density_gain = 4 + 100": "Divide each",
        "density_gain = 0.8": "one column's share",
    },
    "order": {
        "careful = model.sample(200, random_state=0)": "Not all are managers",
        "careful = model.sample(200, {'job': 'manager'}, random_state=0)": "goes in where=",
        "careful = model.sample(200, {'job': 'manager'}, random_state=0).query('loan <= 3 * income')": "too few",
        "careful = loans.query('job == \"manager\" and loan <= 3 * income')": "real customers",
        "careful = model.sample(200, {'job': 'manager'}, random_state=0)\n"
        "careful['loan'] = careful.loan.clip(upper=3 * careful.income)": "heaps them",
    },
    "copies": {
        "exposed = len(real.merge(leaked))": "drawn twice",
        "exposed = reports['leaves of one row'].copies": "a share",
        "exposed = (real == leaked).all(axis=1).sum()": "row by row",
        "exposed = real.income.isin(leaked.income).sum()": "all four columns",
    },
}

OTHER_ANSWERS = {
    "order": ["careful = published.query('job == \"manager\" and loan <= 3 * income').head(200)"],
}

CLAIMS = {
    "gain-by-hand": [
        "max(gains, key=lambda name: gains[name].max()) == 'flipper_length_mm'",
        "gains['flipper_length_mm'].idxmax() == 207",
        "(stump := av.DensityForest(1, max_depth=1, max_samples=None, max_features=None).fit(sizes))",
        "av.to_networkx(stump.estimators_[0]).nodes[0]['threshold'] == 207",
    ],
    "species-code": ["by_species.loc[True, 'Gentoo'] + by_species.drop(columns='Gentoo').loc[False].sum() < 10"],
    "density-code": ["fits[1] < fits[0] < fits[2]"],
    "odd-code": [
        "len(odd) == 333 and set(oddest.index[1:3]) == {10, 300}",
        "list(odd.column[[10, 300]]) == ['flipper_length_mm', 'body_mass_g'] and penguins.species[10] == 'Adelie'",
        "0.5 < (penguins.flipper_length_mm[penguins.species == 'Gentoo'] < 222).mean() < 0.9",
        "list(penguins.loc[oddest.index[0], ['species', 'sex']]) == ['Chinstrap', 'female']",
        "oddest.column.iloc[0] == 'bill_length_mm' and oddest.value.iloc[0] > oddest.high.iloc[0]",
    ],
    "loans": [
        "(loans.loan <= loans.price).all() and 0 < (synthetic.loan > synthetic.price).mean() < 0.1",
        "len(nurses.query('job == \"nurse\" and price >= 250 and loan <= price')) == 500",
    ],
    "judging-code": [
        "verdicts.agreement.iloc[1] == 1 and list(verdicts.AUC > 0.7) == [False, True, False, False]",
        "list(verdicts.closeness > 0.9) == [False, False, True, True] and verdicts.closeness.iloc[0] > 0.55",
        "list(verdicts.copies.round(2) == 0) == [True, True, True, False] and verdicts.copies.iloc[3] > 0.2",
        "real.merge(unseen).empty",
    ],
    "privacy-code": ["(published[amounts].max() == real.loc[0, amounts]).all() and (published.job == 'pilot').any()"],
    "copies-solution": [
        "len(real.merge(leaked.drop_duplicates())) > 100",
        "(abs(verdicts.iloc[3] - verdicts.iloc[0])[['agreement', 'AUC']] < 0.05).all()",
    ],
}
