# Taste, recent items, neighbours, trend and repeats. It uses times where eval_args has order TO.
# These are the defaults. Keys with no comment are those of RIR.yaml. One epoch is enough.
model: HybridRIR
embedding_size: 64  # factors of the taste
solver: cg
rir_weight: auto
regularization: auto
regularization_exponent: 0.5
normalization: sqrt
dtype: float32
num_threads: 0
loss: square
confidence: auto
positive_exponent: 0.0
negative_exponent: 0.0
horizon: next  # "period" for a split at one moment
neighbours: 150  # kept for each item
window: 10  # the most places between neighbours
without: ''  # signals to leave out, such as trend+repeats
blend: null  # weights in place of fitted ones
tilt: null  # amounts to add to the fitted weights
feature_kinds: null  # for the fields of the .item file that load_col names, such as {stock: rules}
confidence_field: null
