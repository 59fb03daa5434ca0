package grant

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Programs that do whatever their arguments say, by how a rule can narrow them.
const (
	// These run a script, which the rule must name.
	interpreters = "sh bash dash ash zsh ksh mksh csh tcsh fish nu pwsh powershell python pypy ipython node nodejs tsx ts-node " +
		"perl ruby irb php lua luajit tclsh wish expect rscript r julia guile racket groovy osascript source ."
	// These run the rest of their arguments as a command, which must be narrow itself.
	wrappers = "env timeout nice nohup time command builtin exec setsid stdbuf ionice busybox toybox unbuffer chronic noglob"
	// These take a command or code among their other arguments, so no beginning narrows them.
	unbounded = "eval trap alias sudo doas su sg runuser pkexec chroot unshare nsenter setpriv bwrap firejail fakeroot systemd-run " +
		"xargs parallel find fd watch flock taskset chrt prlimit strace ltrace gdb valgrind script screen tmux ssh at " +
		"awk gawk mawk nawk sed ed ex vi vim nvim emacs sqlite"
	// These fetch or find the program that their next argument names.
	launchers = "npx pnpx bunx uvx"
)

// A runner is a subcommand that runs the rest of its arguments.
func isRunner(program, verb string) bool {
	switch program {
	case "npm", "pnpm", "yarn", "bun", "deno":
		return among("exec x dlx run run-script", verb)
	case "uv", "poetry", "pipenv", "pipx", "pdm", "hatch", "bundle", "go":
		return among("run exec tool", verb)
	}
	return false
}

// An escape is a subcommand that takes a command, or sets one to be run later, anywhere in its arguments.
func isEscape(program, verb string) bool {
	switch program {
	case "git":
		return among("config bisect submodule filter-branch difftool", verb)
	case "fossil":
		return among("sql sqlite3 shell bisect hook all settings set", verb) || strings.HasPrefix(verb, "test-")
	case "docker", "podman", "kubectl", "nix", "conda", "mamba", "micromamba", "mise", "direnv", "rustup":
		return among("run exec container compose shell develop", verb)
	case "deno", "bun":
		return among("eval repl", verb)
	case "gh":
		return among("alias extension", verb)
	case "ocx", "ocx2":
		return among("shell run", verb)
	}
	return false
}

func among(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

func checkBash(inside string) error {
	command, open := strings.CutSuffix(inside, ":*")
	if !open {
		command, open = strings.CutSuffix(inside, " *")
	}
	if i := strings.IndexAny(command, ";&|<>$`(){}\\'\"!#"); i >= 0 {
		return fmt.Errorf("holds %q, which means something to a shell; give each command a rule in plain words, such as %s", command[i], example)
	}
	if strings.Trim(command, "* ") == "" {
		command = ""
	}
	if strings.ContainsAny(command, "*?[") {
		return errors.New("has a wildcard that could stand for anything; put only :* at the end, as in " + example)
	}
	return checkCommand(strings.Fields(command), open)
}

// checkCommand judges a command's words. If it is open, any others may follow them.
func checkCommand(words []string, open bool) error {
	if len(words) == 0 {
		return errors.New("allows any command; name a program and what it does, such as " + example)
	}
	// python3.12 and /usr/bin/python are both python.
	name, args, first := strings.ToLower(path.Base(words[0])), words[1:], ""
	program := name
	if bare := strings.TrimRight(name, "0123456789.-"); bare != "" {
		program = bare
	}
	if len(args) > 0 {
		first = args[0]
	}
	switch {
	case strings.Contains(words[0], "="):
		return checkCommand(args, open)
	case strings.HasPrefix(words[0], "-"):
		return errors.New("gives a wrapper options, which hide what it runs; write one such as Bash(timeout 300 go test:*)")
	case program == "timeout" && isWord(first):
		return checkCommand(args[1:], open)
	case among(wrappers, program):
		return checkCommand(args, open)
	case among(unbounded, program), isEscape(program, first):
		return fmt.Errorf("lets %s run any command; put what it should do in a script, and allow that, such as Bash(sh scripts/report.sh:*)", name)
	case among(interpreters, program):
		return checkScript(name, args)
	case isRunner(program, first):
		return checkLaunch(name+" "+first, args[1:])
	case among(launchers, program):
		return checkLaunch(name, args)
	case open && !isWord(first):
		return fmt.Errorf("allows %s with any arguments; say what it does before any option, as in %s, or allow the one command Bash(%s)",
			name, example, strings.Join(words, " "))
	}
	return nil
}

func isWord(arg string) bool { return arg != "" && arg[0] != '-' && arg[0] != '+' }

func checkScript(interpreter string, args []string) error {
	if len(args) > 1 && args[0] == "-m" && strings.HasPrefix(interpreter, "python") && among("pytest unittest mypy ruff black flake8 build", args[1]) {
		return nil
	}
	if len(args) > 0 && isWord(args[0]) && strings.ContainsAny(args[0], "./") {
		// A path outside the run's folder may be a device, or another interpreter.
		if script := path.Clean(args[0]); script != "." && !path.IsAbs(script) && !strings.HasPrefix(script, "..") {
			return nil
		}
	}
	return fmt.Errorf("lets %s run any code; name a script in the checkout, such as Bash(%[1]s scripts/check:*)", interpreter)
}

// checkLaunch judges what a launcher starts. Naming that is narrow, unless it runs things in turn.
func checkLaunch(launcher string, args []string) error {
	if len(args) == 0 || !isWord(args[0]) || args[0] == "run" {
		return fmt.Errorf("lets %s run any program; name the program, as in Bash(%[1]s NAME:*)", launcher)
	}
	program, _, _ := strings.Cut(path.Base(args[0]), "@") // its version
	return checkCommand(append([]string{program}, args[1:]...), false)
}
