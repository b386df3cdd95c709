"""Explain a model of your own, and use the rules inside your own code."""

from pathlib import Path

from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from evoxai import datasets, explain

data = datasets.load("breast_cancer")
X_train, X_test, y_train, _ = train_test_split(data.X, data.y, stratify=data.y, random_state=0)
forest = RandomForestClassifier(random_state=0).fit(X_train, y_train)

surrogate = explain(forest, X_train, random_state=0)
print(surrogate.front_, end="\n\n")

small = surrogate.select(n_conditions=3)
print(small.rules_, end="\n\n")
print(small.evidence(X_test).classes.round(2), end="\n\n")
print(small.rules_.decisions(X_test.head()))

# The same rules as a function that needs no library.
Path("tumour_rules.py").write_text(small.rules_.to_python(), encoding="utf-8")
