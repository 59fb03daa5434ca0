OCX_TEST_AGENTS=$(scripts/install-agents)
export OCX_TEST_AGENTS
# These tests set PATH, so one process can run only one at a time. They mostly wait, so three share them out.
shares=3
IFS='|' read -ra tests <<<"$(only_with agents)"
[ "${#tests[@]}" -ge $shares ] || { echo "Too few tests have the build tag agents." >&2; exit 1; }
started=()
for share in $(seq $shares); do
	own=$(printf '%s\n' "${tests[@]}" | sed -n "$share~${shares}p" | paste -sd '|')
	"${go_test[@]}" -tags agents -parallel 2 ./internal/e2e -run "^($own)\$" &
	started+=($!)
done
failed=0
for pid in "${started[@]}"; do
	wait "$pid" || failed=1
done
exit $failed
