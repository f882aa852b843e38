WRONG_ANSWERS = {
    "truncate": {
        "factor = 0.5": "divided by it",
        "factor = 2 * normal().pdf(1)": "new density",
        "factor = 1": "scaled up",
        "factor = 1 / normal().cdf(1)": "Φ at x = 1",
    },
    "season": {
        "winter_given_rain = 0.6": "other way round",
        "winter_given_rain = 0.45": "before you know",
        "winter_given_rain = 0.45 * 0.6": "Divide",
        "winter_given_rain = 0.6 / (0.2 + 0.6)": "equally long",
        "winter_given_rain = 0.11 / 0.38": "summer",
        "winter_given_rain = 0.55 * 0.6 / 0.38": "mix up",
    },
    "mend": {
        "mended = rough": "dry branch",
        "mended = tangled": "twice",
        "mended = av.Circuit(av.Sum([dry, wet], [0.3, 0.7]))": "order of its children",
        "mended = av.Circuit(av.Product([forecast, bus]))": "its own leaf",
    },
}

CLAIMS = {
    "evaluation-code": ["np.isclose(np.log(0.55 * in_summer + 0.45 * in_winter), weather.log_likelihood(day)[0])"],
    "query": ["weather.query('temperature', {'rain': 'yes'}).mean < weather.query('temperature').mean"],
    "refusal": ["np.allclose([values({'rain': 'no'}), av.network_polynomial(tangled)()], [1.4, 0.34])"],
    "sampling-code": ["[av.to_networkx(weather).edges[8, node]['weight'] for node in [3, 7]] == [0.55, 0.45]"],
}
