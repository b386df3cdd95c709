"""The means in Tables 3 to 8 of the LDNM paper.

From "Explaining a Logic Dendritic Neuron Model by Using the Morphology of Decision Trees".
"""

import pandas as pd

TASKS = ["iris", "transfusion", "glass", "wine", "heart", "heart_failure"]


def _table(columns: dict[str, list[float]]) -> pd.DataFrame:
    return pd.DataFrame(columns, index=pd.Index(TASKS, name="task"))


_LDNM = [95.56, 79.36, 93.29, 94.82, 81.73, 83.95]

BASELINE_ACCURACY = _table(  # Table 3
    {
        "KNN": [95.56, 77.25, 92.91, 95.79, 80.25, 68.39],
        "SVM": [67.22, 76.20, 91.12, 97.74, 83.46, 71.57],
        "Decision tree": [94.44, 77.18, 94.40, 91.83, 76.79, 79.54],
        "Random forest": [92.33, 76.38, 90.03, 92.14, 79.01, 72.80],
        "MLP": [72.11, 77.05, 92.29, 97.56, 84.14, 82.44],
        "Naive Bayes": [91.67, 75.06, 90.58, 95.58, 84.69, 76.47],
        "AdaBoost": [93.78, 78.12, 94.54, 96.61, 79.38, 80.66],
        "LDNM": _LDNM,
    }
)
RANKS = pd.DataFrame(  # Table 4
    {
        "rank": [4.33, 5.33, 4.83, 6.50, 3.83, 5.33, 3.17, 2.67],
        "p": [0.238593, 0.059346, 0.125506, 0.006717, 0.409395, 0.059346, 0.723674, None],
        "p_holm": [0.715778, 0.356079, 0.502026, 0.047017, 0.818791, 0.356079, 0.818791, None],
    },
    index=BASELINE_ACCURACY.columns,
)
ACCURACY = _table(  # Table 5
    {
        "ldnm": _LDNM,
        "pruned_ldnm": [95.67, 79.01, 93.60, 94.83, 74.63, 81.88],
        "mdt": [95.44, 76.22, 93.14, 92.94, 77.04, 80.72],
    }
)
BRANCHES = _table(  # Table 5
    {"ldnm": [8, 8, 18, 26, 26, 24], "pruned_ldnm": [1.43, 2.67, 2.63, 2.30, 3.17, 3.47]}
)
PRECISION = _table(  # Table 6
    {
        "ldnm": [92.74, 64.87, 89.00, 96.17, 84.43, 79.63],
        "pruned_ldnm": [92.74, 62.70, 88.23, 95.13, 68.93, 69.96],
        "mdt": [93.16, 51.05, 86.67, 91.51, 73.74, 71.13],
    }
)
RECALL = _table(  # Table 7
    {
        "ldnm": [94.67, 31.64, 83.27, 90.78, 72.78, 68.11],
        "pruned_ldnm": [95.00, 34.64, 85.88, 91.95, 84.17, 78.67],
        "mdt": [93.67, 52.33, 85.52, 91.21, 77.64, 72.41],
    }
)
FIDELITY = _table({"mdt": [99.22, 86.16, 97.97, 96.45, 88.89, 90.41]})  # Table 8
