"""Tune a model's settings and choose its columns together: accuracy against their count."""

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from evoxai import report
from evoxai.evolution import Bits, Choice, Integer, Real, SelfConfiguringGA

wine = load_wine()
X_train, X_test, y_train, y_test = train_test_split(
    wine.data, wine.target, stratify=wine.target, random_state=0
)
space = {
    "C": Real(0.01, 100, log=True),
    "kernel": Choice(["linear", "rbf", "poly"]),
    "degree": Integer(2, 4),
    "columns": Bits(X_train.shape[1]),
}


def make_model(design):
    svc = SVC(C=design["C"], kernel=design["kernel"], degree=design["degree"])
    return make_pipeline(StandardScaler(), svc)


def size_and_error(design):
    columns = np.flatnonzero(design["columns"])
    if len(columns) == 0:
        return np.nan  # This ranks last.
    accuracy = cross_val_score(make_model(design), X_train[:, columns], y_train, cv=3).mean()
    return len(columns), 1 - accuracy


search = SelfConfiguringGA(max_evaluations=300, random_state=0)
result = search.minimize(size_and_error, space=space)

# The search chose by the cross-validated accuracy, so only the one on test rows is unbiased.
print("columns  cross-validated  on test rows  design")
for design, (n_columns, error) in zip(result.front, result.front_fitness, strict=True):
    columns = np.flatnonzero(design["columns"])
    model = make_model(design).fit(X_train[:, columns], y_train)
    accuracy = model.score(X_test[:, columns], y_test)
    names = ", ".join(wine.feature_names[column] for column in columns)
    print(f"{n_columns:7.0f}  {1 - error:15.1%}  {accuracy:12.1%}  {model[-1]} on {names}")

ax = report.plot_front(result)
ax.set(xlabel="columns", ylabel="cross-validated error")
ax.figure.savefig("front.png")
