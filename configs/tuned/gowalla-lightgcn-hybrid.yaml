# For the LightGCN split of Gowalla. The taste is that of gowalla-lightgcn.yaml, and
# benchmarks/leaderboard_blend.py chose the rest on the end of each line of the training file.
model: hybrid
params:
  factors: 512
  iterations: 3
  rir_weight: 3.615
  regularization: 104.7
  regularization_exponent: 0.2476
  positive_exponent: 0.3806
  negative_exponent: -0.3174
  neighbours: 1000
  window: 10
  blend:
    taste: 0.153
    recent taste: 0.741
    lasting taste: -0.259
    neighbours: 0.48
    recent neighbours: 0.476
    popularity: 0.232
