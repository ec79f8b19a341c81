# Pairwise square loss without RIR's regulariser.
# These are the defaults. RecBole's own keys, such as epochs and seed, work as usual.
model: RankALS
embedding_size: 64
solver: cg  # cg (fastest), als (exact) or cd
regularization: auto  # L2 weight, or auto to scale it with the data
regularization_exponent: 0.0  # above 0, popular items get more L2
normalization: none  # as published; sqrt, avg and log weigh heavy users less
confidence_field: ~  # a float field of the .inter file to weigh interactions by, such as rating
confidence: auto  # binary, log or linear; auto is linear with a confidence_field and else binary
positive_exponent: 0.0  # above 0, interactions with popular items count less
negative_exponent: 0.0  # above 0, popular items count more as negatives
dtype: float32  # or float64
num_threads: 0  # 0 takes every core
