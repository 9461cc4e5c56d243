"""perf.data, after Linux's perf.data-file-format.txt and `linux/perf_event.h`. Start at `recording.Recording`."""
