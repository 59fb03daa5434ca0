package checkout

import (
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// margin is how many lines are shown on each side of a change.
const margin = 3

// Edit works out the change that [Replace] makes to a file, which is made if old is empty and there
// is none. It returns the changed lines, and the function that writes them.
func (c *Checkout) Edit(path, old, replacement string) (changed Excerpt, write func() error, err error) {
	name, err := c.resolve(path)
	if err != nil {
		return changed, nil, err
	}
	text, err := c.readText(name)
	if err != nil && (old != "" || tool.KindOf(err) != tool.NotFound) {
		return changed, nil, err
	}
	if text, changed, err = Replace(name, text, old, replacement); err != nil {
		return changed, nil, err
	}
	if len(text) > maxFile {
		return changed, nil, tool.Errorf(tool.Invalid, "%s would be larger than the limit of %s", name, protocol.Size(maxFile))
	}
	return changed, func() error { return c.writeText(name, text) }, nil
}

// Replace puts replacement in the place of old, which text must hold exactly once; if old is empty,
// at the end. Line endings play no part in the match, and new lines end as those around them do.
// It returns the new text and the changed lines. Errors call the text by name.
func Replace(name, text, old, replacement string) (string, Excerpt, error) {
	if strings.ContainsRune(replacement, 0) {
		return "", Excerpt{}, tool.Errorf(tool.Invalid, "new holds a NUL character, which no text does; take it out")
	}
	plain, old := textfile.Clean(text), textfile.Clean(old)
	at, err := locate(name, plain, old)
	if err != nil {
		return "", Excerpt{}, err
	}
	start, end := storedOffset(text, at), storedOffset(text, at+len(old))
	// A new file has no endings to keep to, and gets those that it was given.
	if text != "" {
		replacement = strings.ReplaceAll(textfile.Clean(replacement), "\n", lineEnding(text, start))
	}
	text = text[:start] + replacement + text[end:]
	first := lineAt(plain, at)
	last := first + strings.Count(strings.TrimSuffix(replacement, "\n"), "\n")
	return text, excerpt(textfile.Clean(text), max(first-margin, 1), last+margin), nil
}

// locate returns the one offset at which text holds old.
func locate(name, text, old string) (int, error) {
	if old == "" {
		return len(text), nil
	}
	at := strings.Index(text, old)
	if at < 0 {
		near, ok := nearest(text, old)
		if !ok {
			return 0, tool.Errorf(tool.Conflict, "%s does not hold old, nor anything like it", name).WithFix("read it again, and copy old exactly")
		}
		return 0, tool.Errorf(tool.Conflict, "%s does not hold old. The nearest text is in lines %d to %d:\n%s", name, near.From, near.To, near.Text).
			WithFix("copy old exactly, with its spaces and tabs, and with no line numbers or marks of a diff")
	}
	if again := strings.Index(text[at+1:], old); again >= 0 {
		return 0, tool.Errorf(tool.Conflict, "%s holds old more than once, first at lines %d and %d", name, lineAt(text, at), lineAt(text, at+1+again)).
			WithFix("add some of the text around it to both old and new")
	}
	return at, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// storedOffset turns an offset in the cleaned text into one in the text as it is stored.
func storedOffset(text string, offset int) int {
	rest := textfile.Unmarked(text)
	for range offset {
		if strings.HasPrefix(rest, "\r\n") {
			rest = rest[1:]
		}
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// lineEnding returns the ending of the line that holds offset or, if that has none, of the one before.
func lineEnding(text string, offset int) string {
	end := strings.LastIndexByte(text, '\n')
	if next := strings.IndexByte(text[offset:], '\n'); next >= 0 {
		end = offset + next
	}
	if end > 0 && text[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
