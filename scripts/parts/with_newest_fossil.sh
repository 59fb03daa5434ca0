newest_fossil=2.27
prefix=${OCX_TEST_FOSSIL:-$PWD/.tools/fossil-$newest_fossil}
if [ ! -x "$prefix/bin/fossil" ]; then
	command -v micromamba >/dev/null || {
		echo "Install micromamba, or set OCX_TEST_FOSSIL to a folder whose bin/ holds Fossil $newest_fossil." >&2
		exit 1
	}
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "fossil=$newest_fossil"
fi
# Only Fossil goes on the PATH, not the libraries' programs beside it.
mkdir -p .tools/newest-fossil
ln -sf "$prefix/bin/fossil" .tools/newest-fossil/fossil
PATH=$PWD/.tools/newest-fossil:$PATH
fossil version
"${go_test[@]}" -tags long ./...
