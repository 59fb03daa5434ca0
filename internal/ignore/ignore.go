// Package ignore says which files a .gitignore or Fossil's ignore-glob covers. It does no I/O.
package ignore

import (
	"regexp"
	"slices"
	"strings"

	"ocx/internal/textfile"
)

// A rule is one pattern of files to ignore. It is a regular expression, so that no pattern a run
// writes can take long to match.
type rule struct {
	names   *regexp.Regexp // from the top of the checkout
	dirOnly bool
	negated bool
}

// Rules are patterns in the order in which they apply, so a folder's go after its parent's.
type Rules []rule

// Cover reports whether the last rule that matches name ignores it.
func (rs Rules) Cover(name string, isDir bool) bool {
	for _, r := range slices.Backward(rs) {
		if (isDir || !r.dirOnly) && r.names.MatchString(name) {
			return !r.negated
		}
	}
	return false
}

// with adds r, unless its expression is malformed, when Git and Fossil too match nothing.
func (rs Rules) with(r rule, expression string) Rules {
	var err error
	if r.names, err = regexp.Compile("(?s)^" + expression + "$"); err != nil {
		return rs
	}
	return append(rs, r)
}

// Git reads the .gitignore of the folder dir.
func Git(dir, text string) (rs Rules) {
	for line := range strings.Lines(textfile.Unmarked(text)) {
		line = strings.TrimRight(line, "\r\n")
		pattern := strings.TrimRight(line, " ")
		if strings.HasSuffix(pattern, `\`) && pattern != line {
			pattern += " "
		}
		if pattern == "" || pattern[0] == '#' {
			continue
		}
		var r rule
		pattern, r.negated = strings.CutPrefix(pattern, "!")
		pattern, r.dirOnly = strings.CutSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		expression := ""
		if dir != "." {
			expression = regexp.QuoteMeta(dir + "/")
		}
		parts := strings.Split(strings.TrimPrefix(pattern, "/"), "/")
		for i, part := range parts {
			switch last := i == len(parts)-1; {
			case part == "**" && last:
				expression += ".+"
			case part == "**":
				expression += "(.*/)?"
			case last:
				expression += translate(part, true)
			default:
				expression += translate(part, true) + "/"
			}
		}
		rs = rs.with(r, expression)
	}
	return rs
}

// Fossil reads Fossil's ignore-glob: patterns, perhaps quoted, between commas or white space.
func Fossil(text string) (rs Rules) {
	item := regexp.MustCompile(`(?m)^\s*#.*|"([^"]*)"|'([^']*)'|([^\s,]+)`)
	for _, match := range item.FindAllStringSubmatch(textfile.Unmarked(text), -1) {
		if glob := match[1] + match[2] + match[3]; glob != "" {
			rs = rs.with(rule{}, translate(glob, false))
		}
	}
	return rs
}

// translate turns a glob into a regular expression. In Git's a wildcard stops at a slash, a backslash
// escapes, and ! negates a class; in Fossil's none of that holds.
func translate(glob string, git bool) string {
	var b strings.Builder
	one := "."
	if git {
		one = "[^/]"
	}
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '*':
			b.WriteString(one + "*")
		case c == '?':
			b.WriteString(one)
		case c == '[':
			expression, length := class(glob[i+1:], git)
			b.WriteString(expression)
			i += length
		case c == '\\' && git && i+1 < len(glob):
			i++
			fallthrough
		default:
			b.WriteString(regexp.QuoteMeta(glob[i : i+1]))
		}
	}
	return b.String()
}

// class translates the class whose [ comes just before glob, and says how much of glob it takes. One
// that is never closed matches nothing.
func class(glob string, git bool) (expression string, length int) {
	b, first := []byte("["), 0
	if git && (strings.HasPrefix(glob, "!") || strings.HasPrefix(glob, "^")) {
		b, first = append(b, "^/"...), 1
	} else if strings.HasPrefix(glob, "^") {
		b, first = append(b, '^'), 1
	}
	for i := first; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == ']' && i > first:
			return string(b) + "]", i + 1
		case c == '-' && i > first && !strings.HasPrefix(glob[i+1:], "]"):
			b = append(b, c)
		case git && namedClass(glob[i:]) != "":
			name := namedClass(glob[i:])
			b, i = append(b, name...), i+len(name)-1
		case c == '\\' && git && i+1 < len(glob):
			i++
			fallthrough
		default:
			if strings.IndexByte(`\[]^-`, glob[i]) >= 0 {
				b = append(b, '\\')
			}
			b = append(b, glob[i])
		}
	}
	return `\b\B`, len(glob)
}

// namedClass returns the name, such as [:digit:], that glob starts with, or "".
func namedClass(glob string) string {
	rest, opened := strings.CutPrefix(glob, "[:")
	if !opened {
		return ""
	}
	if rest, closed := strings.CutPrefix(strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz"), ":]"); closed {
		return glob[:len(glob)-len(rest)]
	}
	return ""
}
