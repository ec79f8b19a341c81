# Weighted matrix factorisation, by implicit's ALS. It needs tuning for each data set.
# These are the defaults. RecBole's own keys, such as epochs and seed, work as usual.
model: WRMF
embedding_size: 64
alpha: 5.0  # weight of an interaction, where an unseen pair has 1
regularization: 30.0  # L2 weight
confidence_field: ~  # a float field of the .inter file to weigh interactions by, such as rating
confidence: auto  # binary, log or linear; auto is linear with a confidence_field and else binary
num_threads: 0  # 0 takes every core
