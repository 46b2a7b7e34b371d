# The cluster-wide guard: puts lost keys back and never denies. While it is down, writes pass unguarded.
mode: repair
failurePolicy: Ignore
