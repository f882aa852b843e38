WRONG_ANSWERS = {
    "rows": {
        "complete_share = 1 - 7 * 0.1": "added",
        "complete_share = 1 - 0.9**7": "with a hole",
        "complete_share = 0.9": "all seven",
        "complete_share = 0.1**7": "every cell is missing",
        "complete_share = 47.8": "from 0 to 1",
    },
    "reading": {
        "stations = av.read_table(results / 'stations.csv', missing=['-'], day_first=False)": "day comes first",
        "stations = av.read_table(results / 'stations.csv')": "still text",
        "stations = pd.read_csv(results / 'stations.csv')": "The dash",
    },
    "synthetic": {
        "more_rows = density.sample(100, random_state=0)": "Give evidence",
        "more_rows = density.sample(100, random_state=0).loc[lambda rows: rows[column] == value]": "keep some",
    },
}

WARNING_CELLS = {"read-code", "fill-code", "links-code"}

CLAIMS = {
    "fill-code": [
        "0.4 < len(table.dropna()) / len(table) < 0.5",
        "filled.notna().all(axis=None) and filled.where(table.notna()).equals(table)",
        "av.read_table(results / 'filled-example.csv', skip_rows=1).equals(filled)",
        "(results / 'filled-example.csv').read_text().splitlines()[:2] == text.splitlines()[:2]",
    ],
    "trust-code": ["len(removed) == 7 and removed['species'] > 0.9 and removed['island'] < 0.4"],
    "outliers-code": ["density.outliers(table).nlargest(1, 'score')['column'].to_dict() == {20: 'body_mass_g'}"],
    "predict-code": ["kind is av.GenerativeForest and forest.score(X, y) > 0.9 > 0.5 > plain"],
    "links-code": [
        "pairs['bits'].idxmax() == ('flipper_length_mm', 'body_mass_g') and not pairs['linked'][pairs['bits'].idxmax()]"
    ],
    "save-code": ["loaded.transform(table).equals(filled)"],
}
