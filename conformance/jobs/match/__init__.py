"""`match`: whether files, processes and kernels are of one build."""
