"""What partitions and priors do to tree length."""
