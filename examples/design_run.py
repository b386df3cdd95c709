"""Design a network for a table, then read the rules that imitate it."""

from sklearn.model_selection import train_test_split

from evoxai import SurrogateClassifier, datasets, report

data = datasets.load("wine")
X_train, X_test, y_train, y_test = train_test_split(data.X, data.y, stratify=data.y, random_state=0)

model = SurrogateClassifier(random_state=0, n_jobs=-1).fit(X_train, y_train)

print(f"{model.black_box_.network_} from the tree {model.black_box_.tree_}")
print(f"Network accuracy: {model.black_box_.score(X_test, y_test):.1%}\n")
print(model.rules_)
print(f"\n{model.rules_.n_conditions} conditions, fidelity {model.fidelity(X_test):.1%}")

report.plot_network(model.black_box_.network_).figure.savefig("network.png")
