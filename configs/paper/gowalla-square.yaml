# The RIR paper's Table 2: Square-RIR on Gowalla.
# Chosen by NDCG@200 on 5% of the first split's training part, from
# rir_weight 0.03, 0.1, 0.3, 1 by regularization 1, 3, 10, 30.
model: rir
params:
  loss: square
  factors: 32
  iterations: 20
  regularization_exponent: 0
  rir_weight: 0.3
  regularization: 3
