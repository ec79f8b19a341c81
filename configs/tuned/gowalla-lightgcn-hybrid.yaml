# For the LightGCN split of Gowalla. The taste is that of gowalla-lightgcn.yaml. The epochs and the
# last three settings were chosen on the end of each line of the training file.
model: hybrid
params:
  factors: 512
  iterations: 6
  rir_weight: 3.615
  regularization: 104.7
  regularization_exponent: 0.2476
  positive_exponent: 0.3806
  negative_exponent: -0.3174
  neighbours: 1000
  window: 100
  tilt:
    popularity: 0.25
