package artifact

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
)

// card stores one card's unescaped arguments, and reports whether they are valid.
func (p *parser) card(letter byte, args []string) bool {
	switch letter {
	case 'A':
		return p.attached(args)
	case 'E':
		if len(args) != 2 {
			return false
		}
		p.Note = args[1]
		return parseDate(&p.NoteDate, args[0]) && IsHash(p.Note)
	case 'F':
		return p.file(args)
	case 'J':
		return p.field(args)
	case 'P':
		p.Parents = append(p.Parents, args...)
		return allHashes(args)
	case 'Q':
		return p.cherrypick(args)
	case 'T':
		return p.tag(args)
	}
	return len(args) == 1 && p.simpleCard(letter, args[0])
}

// simpleCard is card for those that take exactly one argument.
func (p *parser) simpleCard(letter byte, arg string) bool {
	switch letter {
	case 'B':
		p.Baseline = arg
		return IsHash(arg)
	case 'C':
		p.Comment = arg
		return true
	case 'D':
		return parseDate(&p.Date, arg)
	case 'G':
		p.Thread = arg
		return IsHash(arg)
	case 'H':
		p.Title = arg
		return true
	case 'I':
		p.ReplyTo = arg
		return IsHash(arg)
	case 'K':
		p.Ticket = arg
		return isHex(arg, sha1Len)
	case 'L':
		p.Page = arg
		return isPageName(arg)
	case 'M':
		return IsHash(arg) && appendSorted(&p.Members, arg, func(hash string) string { return hash })
	case 'N':
		p.Mimetype = arg
		return arg != ""
	case 'R':
		p.Checksum = arg
		return isHex(arg, md5Len)
	case 'U':
		p.User = cmp.Or(arg, "anonymous")
		return true
	case 'W':
		return p.text(arg)
	}
	return false
}

func (p *parser) attached(args []string) bool {
	if len(args) < 2 || len(args) > 3 {
		return false
	}
	p.Attached = Attached{Name: path.Base(args[0]), Target: args[1], Hash: optional(args, 2)}
	return isPath(args[0]) && isPageName(args[1]) && allHashes(args[2:])
}

func (p *parser) file(args []string) bool {
	f := File{Name: optional(args, 0), Hash: optional(args, 1), Perm: optional(args, 2), OldName: optional(args, 3)}
	removed := len(args) == 1 && p.Baseline != ""
	switch {
	case len(args) > 4, !isPath(f.Name), f.Name <= p.lastFile, !removed && !IsHash(f.Hash),
		len(args) > 2 && f.Perm != "x" && f.Perm != "l" && f.Perm != "w",
		len(args) > 3 && !isPath(f.OldName):
		return false
	}
	p.lastFile = f.Name
	if f.Perm == "w" { // only holds the place before an old name
		f.Perm = ""
	}
	if !isReserved(f.Name) {
		p.Files = append(p.Files, f)
	}
	return true
}

func (p *parser) field(args []string) bool {
	f := Field{Value: optional(args, 1)}
	f.Name, f.Append = strings.CutPrefix(optional(args, 0), "+")
	// Fossil does not unescape the name, so it must read the same either way.
	if len(args) > 2 || f.Name == "" || f.Name[0] == '+' || Escape(f.Name) != f.Name || p.names[f.Name] {
		return false
	}
	p.names[f.Name] = true
	return appendSorted(&p.Fields, f, Field.key)
}

func (p *parser) cherrypick(args []string) bool {
	if len(args) < 1 || len(args) > 2 || args[0] == "" {
		return false
	}
	op, hash := args[0][0], args[0][1:]
	p.Cherrypicks = append(p.Cherrypicks, Cherrypick{Hash: hash, Base: optional(args, 1), Backout: op == '-'})
	return (op == '+' || op == '-') && IsHash(hash) && allHashes(args[1:])
}

func (p *parser) tag(args []string) bool {
	if len(args) < 2 || len(args) > 3 || args[0] == "" {
		return false
	}
	t := Tag{Op: args[0][0], Name: args[0][1:], Target: args[1], Value: optional(args, 2)}
	return strings.IndexByte("+-*", t.Op) >= 0 && !isAnyHex(t.Name) &&
		(t.Target == "*" || IsHash(t.Target)) && appendSorted(&p.Tags, t, Tag.key)
}

// appendSorted appends item if its key is greater than that of the last one.
func appendSorted[T any](list *[]T, item T, key func(T) string) bool {
	if n := len(*list); n > 0 && key((*list)[n-1]) >= key(item) {
		return false
	}
	*list = append(*list, item)
	return true
}

func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func allHashes(args []string) bool {
	return !slices.ContainsFunc(args, func(arg string) bool { return !IsHash(arg) })
}

const dateLayout = "2006-01-02T15:04:05.000"

// parseDate reads a time in UTC, with or without milliseconds.
func parseDate(date *time.Time, arg string) bool {
	if !strings.Contains(arg, ".") {
		arg += ".000"
	}
	t, err := time.Parse(dateLayout, arg)
	*date = t
	return err == nil && t.Format(dateLayout) == arg
}

// isPath reports whether name is relative and stays inside its folder.
func isPath(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return true
}

func isPageName(name string) bool {
	return name != "" && len(name) <= 100 && strings.Trim(name, " ") == name && !strings.Contains(name, "  ") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r < ' ' })
}

// isReserved reports whether name is that of a checkout's own database or its journals. Fossil reads
// a check-in as if such a file were not there.
func isReserved(name string) bool {
	for _, database := range []string{"_FOSSIL_", ".fslckout"} {
		for _, ending := range []string{"/" + database, database + "-wal", database + "-shm", database + "-journal"} {
			if at := len(name) + 1 - len(ending); at >= 0 && strings.EqualFold(("/" + name)[at:], ending) {
				return true
			}
		}
	}
	return false
}

// CanHold reports whether a check-in can hold a file of that name.
func CanHold(name string) bool { return isPath(name) && !isReserved(name) }
