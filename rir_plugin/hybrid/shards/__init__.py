"""The hybrid on sets of users that share no memory, for a cluster to schedule."""
