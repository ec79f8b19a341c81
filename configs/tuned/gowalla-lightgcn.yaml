# For the LightGCN split of Gowalla, chosen on the end of each line of its training file.
# docs/results/ranking.md has the command.
model: rir
params:
  factors: 512
  iterations: 3
  rir_weight: 3.615
  regularization: 104.7
  regularization_exponent: 0.2476
  positive_exponent: 0.3806
  negative_exponent: -0.3174
