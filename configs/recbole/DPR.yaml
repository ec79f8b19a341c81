# Discrete Personalized Ranking: binary codes.
# These are the defaults. RecBole's own keys, such as epochs and seed, work as usual.
model: DPR
embedding_size: 64  # bits, from 1 to 1024
user_balance: auto  # the paper's alpha
item_balance: auto  # the paper's beta
initialization: relaxed  # or random
num_threads: 0  # 0 takes every core
