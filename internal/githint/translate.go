package githint

import (
	"cmp"
	"slices"
	"strings"

	"ocx/internal/tool"
)

// translate returns the shell command that does in Fossil what git's words would, or "" to leave them to git.
func translate(words []string, newBranch func() string) string {
	args := words[1:]
	has := func(options ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(options, arg) })
	}
	switch words[0] {
	case "status":
		return "fossil changes --differ"
	case "diff":
		if has("--no-index") {
			return ""
		}
		return "fossil diff -N" + quote(afterDashes(args))
	case "add":
		if has(".", "-A", "--all", "-u") || len(operands(args)) == 0 {
			return "fossil addremove --dotfiles  # It does not read .gitignore, so look at what it lists."
		}
		return "fossil add --dotfiles" + quote(operands(args))
	case "rm":
		if has("--cached") {
			return "fossil forget" + quote(operands(args))
		}
		return "fossil rm --hard" + quote(operands(args))
	case "mv":
		return "fossil mv --hard" + quote(operands(args))
	case "commit":
		if has("--amend") {
			return "fossil commit -m MESSAGE  # A check-in is never rewritten, so make another."
		}
		command := "fossil commit"
		if branch := newBranch(); branch != "" {
			command += quote([]string{"--branch", branch})
		}
		return command + quote([]string{"-m", cmp.Or(message(args), "MESSAGE")}) + "  # Nothing is staged: it takes every change, and pushes."
	case "log":
		return "fossil timeline ancestors current -t ci -n 20"
	case "show":
		return "fossil diff -N --checkin current"
	case "blame":
		return "fossil blame" + quote(operands(args))
	case "ls-files":
		return "fossil ls"
	case "push":
		return "fossil push  # A commit pushes itself, so this is needed only if that failed."
	case "fetch":
		return "fossil pull"
	case "pull", "merge", "rebase":
		return "fossil pull && fossil merge trunk --binary ''  # Then commit."
	case "branch":
		return "fossil branch list  # To start one: fossil commit --branch NAME -m MESSAGE"
	case "checkout", "switch":
		if has("-b", "-c") {
			return "fossil commit --branch" + quote(operands(args)) + " -m MESSAGE  # A branch starts with its first commit."
		}
		if has("--") {
			return "fossil revert" + quote(afterDashes(args))
		}
		if has(".") {
			return "fossil revert ."
		}
		return "fossil update" + quote(operands(args))
	case "restore":
		if has("--staged") {
			return "fossil changes --differ  # Nothing is staged."
		}
		return "fossil revert" + quote(operands(args))
	case "stash":
		if verb := cmp.Or(operands(args)...); slices.Contains([]string{"pop", "apply", "list", "drop"}, verb) {
			return "fossil stash " + verb
		}
		return "fossil stash save -m WIP"
	}
	return ""
}

// message returns what a commit's -m options say, each as a paragraph.
func message(args []string) string {
	var paragraphs []string
	for i, arg := range args {
		if text, ok := strings.CutPrefix(arg, "--message="); ok {
			paragraphs = append(paragraphs, text)
		} else if i > 0 && slices.Contains([]string{"-m", "-am", "-qm", "-qam", "--message"}, args[i-1]) {
			paragraphs = append(paragraphs, arg)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

func afterDashes(args []string) []string {
	if i := slices.Index(args, "--"); i >= 0 {
		return args[i+1:]
	}
	return nil
}

// quote writes words for a shell, each after a space.
func quote(words []string) string {
	var line strings.Builder
	for _, word := range words {
		line.WriteString(" " + tool.Quote(word))
	}
	return line.String()
}
