"""Trains the categorical fixtures in this directory on simulated rows, and records the libraries' own predictions.

The committed files were written by XGBoost 3.4.2 and LightGBM 4.7.0.
"""

from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost

DIRECTORY = Path(__file__).parent
SHIELDS = ["quartz", "Mo", "graphite, coated", "néodyme", "none"]


def make_rows(row_count, seed):
    """Returns inputs with text, integer and ordered categories, a tenth of each missing, and their output."""
    generator = np.random.default_rng(seed)
    shield, coil, grade = (generator.integers(0, level_count, row_count) for level_count in (5, 3, 3))
    speed = generator.random(row_count).round(3)
    output = 2 * speed + shield % 2 + (coil == 1) + 0.7 * grade + generator.normal(0, 0.8, row_count)
    inputs = pd.DataFrame({
        "pull speed": speed,
        "shield": pd.Categorical.from_codes(shield, SHIELDS),
        "coil": pd.Categorical.from_codes(coil, [30, 10, 20]),
        "grade": pd.Categorical.from_codes(grade, ["low", "medium", "high"], ordered=True),
    })
    return inputs.mask(generator.random(inputs.shape) < 0.1), output


def write_fixtures():
    """Writes the models, and expected.csv with a column of predictions for each."""
    inputs, output = make_rows(150, 1)
    test_inputs, test_output = make_rows(40, 2)
    expected = test_inputs.copy()

    model = xgboost.XGBRegressor(max_depth=2, learning_rate=1, early_stopping_rounds=2, enable_categorical=True)
    model.fit(inputs, output, eval_set=[(test_inputs, test_output)], verbose=False)
    model.get_booster().save_model(DIRECTORY / "xgboost_early_stopped.json")
    expected["xgboost_best"] = model.predict(test_inputs)
    expected["xgboost_all"] = model.get_booster().inplace_predict(test_inputs)

    model = xgboost.XGBClassifier(n_estimators=3, max_depth=2, enable_categorical=True).fit(inputs, output > 3)
    model.save_model(DIRECTORY / "xgboost_classifier.ubj")
    expected["xgboost_classifier"] = model.predict_proba(test_inputs)[:, 1]

    model = lightgbm.LGBMRegressor(n_estimators=3, num_leaves=6, learning_rate=0.5, min_child_samples=5,
                                   min_data_per_group=5, verbose=-1)
    model.fit(inputs, output).booster_.save_model(DIRECTORY / "lightgbm_categories.txt")
    expected["lightgbm"] = model.predict(test_inputs)
    expected.to_csv(DIRECTORY / "expected.csv", index=False, float_format="%.9g")


if __name__ == "__main__":
    write_fixtures()
