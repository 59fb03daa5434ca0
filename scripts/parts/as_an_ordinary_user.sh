# A node works differently as root and as an ordinary user, and `make test` has tried only one of them.
if [ "$(id -u)" != 0 ]; then
	echo "NOT RUN: the tests as root. Run make test-all as root to try both kinds of user."
	exit
fi
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
chmod 755 "$dir"
cp bin/ocx "$dir"
go test -c -o "$dir" ./internal/e2e ./internal/fossil ./internal/sandbox/... ./internal/workspace
for tests in "$dir"/*.test; do
	echo "${tests##*/}, as uid 61234"
	(cd "$dir" && setpriv --reuid=61234 --regid=61234 --clear-groups \
		env -i PATH=/usr/local/bin:/usr/bin:/bin OCX_TEST_BINARY="$dir/ocx" "$tests" -test.parallel 6 -test.timeout 30m)
done
