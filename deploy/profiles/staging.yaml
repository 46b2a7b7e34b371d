# The policy gate: denies violations. While it is down, writes that change a guarded key fail.
mode: enforce
failurePolicy: Fail
