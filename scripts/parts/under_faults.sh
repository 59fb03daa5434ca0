# A short storm with a fixed seed. `make soak` is the long one.
"${go_test[@]}" -tags soak ./internal/soak -seed 1 -faults 100
