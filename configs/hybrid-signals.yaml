title: What each group of the hybrid's signals adds
options: {split: global-time, test_share: 0.1, metrics: [ndcg]}
models:
  hybrid: {model: hybrid}
chosen:
  hybrid: {}
sweep:
  without: ["", taste, likeness, neighbours, transitions, popularity, trend, repeats, kinds, habits,
    second-stage]
