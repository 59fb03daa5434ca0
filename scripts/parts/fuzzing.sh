# Gives every Fuzz function a fixed count of runs: OCX_FUZZ_TIME, as go test's -fuzztime takes it.
# `go test -fuzz` would compile every dependency again to count its branches, so only our packages are built that way.
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
failed=
for package in $(grep -rlE '^func Fuzz' --include='*_test.go' --exclude-dir=.tools . | xargs dirname | sort -u); do
	go test -c -vet=off -gcflags='ocx/...=-d=libfuzzer' -o "$dir/tests" "$package"
	for target in $(cd "$package" && "$dir/tests" -test.list '^Fuzz'); do
		echo "$package $target"
		# A failure leaves its input under the package's testdata/fuzz, where `make test` finds it from then on.
		# It is printed too, since no two runs try the same inputs and a CI machine keeps no files.
		(cd "$package" && "$dir/tests" -test.run '^$' -test.fuzz "^$target\$" -test.fuzzcachedir "$dir/corpus/$package" -test.parallel 1 \
			-test.fuzztime "${OCX_FUZZ_TIME:-1000x}" -test.fuzzminimizetime 100x >"$dir/log" 2>&1) && continue
		failed=1
		cat "$dir/log"
		sed -n "s|^ *Failing input written to |$package/|p" "$dir/log" | xargs -r cat
	done
done
[ -z "$failed" ]
