# The hybrid as a sequential model, on the split and the candidates of SASRec and GRU4Rec.
# These are the defaults. Its keys are those of HybridRIR.yaml. One epoch is enough.
model: SequentialHybridRIR
embedding_size: 64
solver: cg
rir_weight: auto
regularization: auto
regularization_exponent: 0.5
normalization: sqrt
dtype: float32
num_threads: 0
loss: square
positive_exponent: 0.0
negative_exponent: 0.0
neighbours: 150
window: 10
without: ''
blend: null
tilt: null
feature_kinds: null
