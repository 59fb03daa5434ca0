package merge

import (
	"cmp"
	"fmt"
	"strings"
)

// Patch returns the difference as a unified patch with git's headers, for `patch -p1` or `git apply`.
// It leaves out each file whose lines were omitted.
func (d Difference) Patch() string {
	var b strings.Builder
	for _, f := range d.Files {
		if f.Omitted == "" {
			f.writePatch(&b)
		}
	}
	return b.String()
}

// emptyBlob is git's name for no content. Without it, patch takes the deletion of an empty file for one already made.
const emptyBlob = "e69de29"

func (f File) writePatch(b *strings.Builder) {
	from, to := quote("a/"+cmp.Or(f.OldPath, f.Path)), quote("b/"+f.Path)
	fmt.Fprintf(b, "diff --git %s %s\n", from, to)
	switch {
	case f.Status == Added:
		from = "/dev/null"
		fmt.Fprintf(b, "new file mode %s\n", f.Mode.octal())
	case f.Status == Deleted:
		to = "/dev/null"
		fmt.Fprintf(b, "deleted file mode %s\n", f.OldMode.octal())
		if len(f.Hunks) == 0 {
			fmt.Fprintf(b, "index %s..0000000\n", emptyBlob)
		}
	case f.Mode != f.OldMode, f.Mode == Link:
		fmt.Fprintf(b, "old mode %s\nnew mode %s\n", f.OldMode.octal(), f.Mode.octal())
	}
	if f.Status == Renamed {
		fmt.Fprintf(b, "rename from %s\nrename to %s\n", quote(f.OldPath), quote(f.Path))
	}
	if len(f.Hunks) > 0 {
		fmt.Fprintf(b, "--- %s\n+++ %s\n", from, to)
	}
	for _, h := range f.Hunks {
		fmt.Fprintf(b, hunkHeader, h.OldStart, h.OldLines, h.NewStart, h.NewLines)
		b.WriteString(strings.Join(h.Lines, "\n") + "\n")
	}
}

func (m Mode) octal() string {
	switch m {
	case Program:
		return "100755"
	case Link:
		return "120000"
	}
	return "100644"
}

// quote writes a name as C would, if it holds more than printable ASCII, or a space.
func quote(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + b.String() + `"`
}

// Measure returns the size of a patch with git's headers.
func Measure(patch string) (s Size) {
	inHunk := false
	for line := range strings.Lines(patch) {
		switch {
		case strings.HasPrefix(line, "diff "):
			s.Files, inHunk = s.Files+1, false
		case line[0] == '@':
			inHunk = true
		case inHunk && line[0] == '+':
			s.Added++
		case inHunk && line[0] == '-':
			s.Removed++
		}
	}
	return s
}

func (s Size) String() string {
	files := "files"
	if s.Files == 1 {
		files = "file"
	}
	return fmt.Sprintf("%d %s, +%d -%d", s.Files, files, s.Added, s.Removed)
}
