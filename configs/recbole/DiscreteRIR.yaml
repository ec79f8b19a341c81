# Binary codes with RIR's regulariser.
# These are the defaults. RecBole's own keys, such as epochs and seed, work as usual.
model: DiscreteRIR
embedding_size: 64  # bits, from 1 to 1024
rerank: 0  # above 0, this many nearest items are ordered by float factors
float_users: false  # true keeps users as floats, and a scale for each item
rir_weight: auto  # weight of the regulariser
margin: auto  # the score by which liked items should lead
regularization: auto  # L2 weight of the float model that the codes start from
num_threads: 0  # 0 takes every core
