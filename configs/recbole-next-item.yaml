# For SequentialHybridRIR beside SASRec and GRU4Rec: each user's last event is the test, and the one
# before validates. All three get the same rows, and rank all items.
load_col: {inter: [user_id, item_id, timestamp]}
valid_metric: NDCG@10
MAX_ITEM_LIST_LENGTH: 20
epochs: 30
stopping_step: 3
# The networks', shortened for two cores.
train_neg_sample_args: null
hidden_dropout_prob: 0.2
attn_dropout_prob: 0.2
inner_size: 128
learning_rate: 0.003
train_batch_size: 1024
