# Pairwise ranking with the ranking-based implicit regulariser.
# These are the defaults. RecBole's own keys, such as epochs and seed, work as usual.
model: RIR
embedding_size: 64
loss: square  # or logit
solver: cg  # cg (fastest), als (exact) or cd
regularization: auto  # L2 weight, or auto to scale it with the data
rir_weight: auto  # weight of the regulariser
regularization_exponent: 0.5  # 0 gives all items the same L2 weight, as the paper does
normalization: sqrt  # or avg, log, none
confidence_field: ~  # a float field of the .inter file to weigh interactions by, such as rating
confidence: auto  # binary, log or linear; auto is linear with a confidence_field and else binary
positive_exponent: 0.0  # above 0, interactions with popular items count less
negative_exponent: 0.0  # above 0, popular items count more as negatives
dtype: float32  # or float64
num_threads: 0  # 0 takes every core
