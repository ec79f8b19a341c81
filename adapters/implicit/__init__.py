"""What only implicit needs: its ALS and BPR in our model files."""
