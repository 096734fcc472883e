"""California Housing (Pace and Barry, 1997), as the thesis uses it."""

from tfal._internal.files import bundled
from tfal.datasets.split import Split

FEATURES = ("MedInc", "HouseAge", "AveRooms", "Population", "AveOccup")


def load() -> Split:
    """14,448 training and 6,192 validation rows; the target is the median house value in 100,000 USD.

    The split is that of the thesis author's code: scikit-learn's, with 30% held out and random state 0.
    """
    import pandas as pd
    from sklearn.model_selection import train_test_split

    table = pd.read_csv(bundled("data") / "california_housing.csv.gz")
    x, y = table[list(FEATURES)].to_numpy(float), table["MedHouseVal"].to_numpy(float)
    x_train, x_validation, y_train, y_validation = train_test_split(x, y, test_size=0.3, random_state=0)
    return Split(x_train, y_train, x_validation, y_validation)
