# Gives every Fuzz function the same variants of its seeds each time. `make fuzz` tries new inputs.
if grep -rn --include='*_test.go' 'f\.Fuzz(' cmd internal patterns | grep -v 'f\.Fuzz(fuzztest\.Varied('; then
	echo "Those would get only their seeds. Write f.Fuzz(fuzztest.Varied(func...))." >&2
	exit 1
fi
mapfile -t packages < <(grep -rlE '^func Fuzz' --include='*_test.go' ./cmd ./internal ./patterns | xargs dirname | sort -u)
OCX_FUZZ_VARIANTS=${OCX_FUZZ_VARIANTS:-1000} "${go_test[@]}" -run '^Fuzz' "${packages[@]}"
