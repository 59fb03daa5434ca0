ollama_version=0.24
prefix=${OCX_TEST_OLLAMA:-$PWD/.tools/ollama-$ollama_version}
if [ ! -x "$prefix/bin/ollama" ]; then
	command -v micromamba >/dev/null || {
		echo "Install micromamba, or set OCX_TEST_OLLAMA to a folder whose bin/ holds Ollama $ollama_version." >&2
		exit 1
	}
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "ollama=$ollama_version.*=cpu*"
fi
# Only Ollama goes on the PATH, not the libraries' programs beside it.
mkdir -p .tools/real-ollama
ln -sf "$prefix/bin/ollama" .tools/real-ollama/ollama
PATH=$PWD/.tools/real-ollama:$PATH
tagged ollama
# Any other package with such tests runs whole.
mapfile -t packages < <(grep -rlE --include='*_test.go' '^//go:build .*\bollama\b' ./internal | xargs dirname | sort -u | grep -vx ./internal/e2e)
[ ${#packages[@]} = 0 ] || "${go_test[@]}" -tags ollama "${packages[@]}"
