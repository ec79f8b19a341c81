# For HybridRIR beside SASRec: each user's last event is the test, and the one before validates.
eval_args: {split: {LS: valid_and_test}, order: TO, group_by: user, mode: full}
repeatable: true
load_col: {inter: [user_id, item_id, timestamp]}
user_inter_num_interval: "[5,100]"  # the shorter histories, for a small log
eval_batch_size: 4000000
valid_metric: NDCG@10
epochs: 30
stopping_step: 3
# SASRec's, shortened for two cores.
train_neg_sample_args: null
MAX_ITEM_LIST_LENGTH: 10
hidden_dropout_prob: 0.2
attn_dropout_prob: 0.2
inner_size: 128
learning_rate: 0.003
train_batch_size: 1024
