# The RIR paper's Table 2: Logit-RIR on CiteULike.
# Chosen by NDCG@200 on 5% of the first split's training part, from
# rir_weight 0.0001, 0.0003, 0.001 by regularization 0.03, 0.1, 0.3.
model: rir
params:
  loss: logit
  factors: 32
  iterations: 50
  regularization_exponent: 0
  rir_weight: 0.0003
  regularization: 0.03
