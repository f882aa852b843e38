"""Two explorers in an app of one's own: panel serve apps/examples/component.py"""

import panel as pn

import aitools_viz as av

penguins = av.load_dataset("penguins").drop(columns="year").dropna()
X, y = penguins.drop(columns="species"), penguins["species"]
tree = av.explore(av.DecisionTree(max_depth=2).fit(X, y))
network = av.explore(av.learn_compositional(penguins), evidence={"island": "Biscoe"})

depth = pn.widgets.IntSlider(label="Greatest depth", start=1, end=5, value=2)
depth.param.watch(lambda event: setattr(tree, "model", av.DecisionTree(max_depth=event.new).fit(X, y)), "value")
rewind = pn.widgets.Button(label="Start again", on_click=lambda _: setattr(tree, "step", 0))
dream = pn.widgets.Button(label="Only Dream", on_click=lambda _: setattr(network, "evidence", {"island": "Dream"}))

score = pn.bind(lambda model, step: f"Step {step}: {model.score(X, y):.1%} right", tree.param.model, tree.param.step)
answer = pn.bind(lambda given: f"Likeliest: {network.model.query('species', given).idxmax()}", network.param.evidence)

pn.Column(
    pn.Row(depth, rewind, pn.pane.Str(score)),
    tree,
    pn.Row(dream, pn.pane.Str(answer)),
    network,
    sizing_mode="stretch_width",
).servable(title="Penguins")
