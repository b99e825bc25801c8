# shellcheck shell=bash disable=SC2034
# What is true of every stack of tests/workloads/tangle.c.

# A leaf under another root than its own.
MISPLACED_LEAF=';root_0;.*;leaf_[123]|;root_1;.*;leaf_[023]|;root_2;.*;leaf_[013]|;root_3;.*;leaf_[012]'
