"""Design a small network with your own choices, look at it, and fit rules to it."""

from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import train_test_split

import evoxai
from evoxai import EvolvedNetworkClassifier, datasets, report

data = datasets.load("breast_cancer")
X_train, X_test, y_train, y_test = train_test_split(data.X, data.y, stratify=data.y, random_state=0)


def watch(state):
    """Report every tenth generation. Returning True would end the search."""
    if state.generation % 10 == 0:
        print(f"Generation {state.generation}: score {state.fitness:.3f}, {state.best!r}")


model = EvolvedNetworkClassifier(
    max_weights=12,
    activations=["relu", "tanh"],
    scoring=make_scorer(fbeta_score, beta=2, pos_label="malignant"),  # Recall counts most.
    callback=watch,
    random_state=0,
).fit(X_train, y_train)

print(f"\n{model.network_}\n\nAccuracy on new rows: {model.score(X_test, y_test):.1%}\n")
print(model.front_)
report.plot_front(model.front_).figure.savefig("front.png")
report.plot_network(model.network_).figure.savefig("network.png")

explanation = evoxai.explain(model, X_train, random_state=0)
rules = explanation.rules_
print(f"\n{rules}\n\n{rules.n_conditions} conditions, fidelity {explanation.fidelity(X_test):.1%}")
