"""The one place that chooses a Keras: TFP's layers are tf-keras layers, which Keras 3 rejects."""

from tfal._internal.tensorflow import quiet

__all__ = ["keras", "tfd", "tfp"]

with quiet():
    import tensorflow_probability as tfp
    import tf_keras as keras
    from tensorflow_probability import distributions as tfd
