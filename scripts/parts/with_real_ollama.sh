from_conda ollama 0.24 '.*=cpu*' OCX_TEST_OLLAMA
tagged ollama
# Any other package with such tests runs whole.
mapfile -t packages < <(grep -rlE --include='*_test.go' '^//go:build .*\bollama\b' ./internal | xargs dirname | sort -u | grep -vx ./internal/e2e)
[ ${#packages[@]} = 0 ] || "${go_test[@]}" -tags ollama "${packages[@]}"
