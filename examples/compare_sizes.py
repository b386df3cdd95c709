"""Find the pipeline with the smallest rule base, and test whether the difference is real."""

from evoxai import FuzzyRuleClassifier, compare, datasets

data = datasets.load("wine")
comparison = compare(
    data.X,
    data.y,
    pipelines=["rules_on_labels", "mdt", "cart"],
    estimators={"uniform_partition": FuzzyRuleClassifier(partition="uniform")},
    random_state=0,
)
print(comparison.summary[["accuracy", "n_rules", "n_conditions", "stability"]].round(3))

gap = comparison.paired_test("rules_on_labels", "cart", metric="n_conditions")
print(f"\nFuzzy rules less CART: {gap.mean:+.1f} conditions ({gap.low:+.1f} to {gap.high:+.1f})")
