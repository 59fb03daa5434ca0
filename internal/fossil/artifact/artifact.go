// Package artifact reads and writes the records that make up a Fossil repository.
//
// An artifact is text named by its hash. Each line is a card: a capital letter, then arguments in
// which white space is escaped. Cards stand in the order of their letters, and the last, Z, holds an
// MD5 sum of the rest. No card states what an artifact is; that follows from which cards it has.
//
// Fossil tries to read every blob that it receives as an artifact, and is lenient about it. Code that
// guards a repository therefore needs two bounds on Fossil's reader, and this package gives both:
//
//   - What [Parse] accepts, Fossil accepts and reads the same way.
//   - What [Resembles] rejects, Fossil stores as a plain file.
//
// Bytes between the two bounds are best refused. Nothing here does I/O.
package artifact

import "time"

// Kind says what an artifact records.
type Kind string

// The kinds of artifact.
const (
	Checkin    Kind = "checkin"
	Cluster    Kind = "cluster"
	Control    Kind = "control"
	Wiki       Kind = "wiki"
	Ticket     Kind = "ticket"
	Attachment Kind = "attachment"
	Technote   Kind = "technote"
	Forum      Kind = "forum"
)

// An Artifact is the content of the cards, unescaped. Each field's comment starts with its card.
type Artifact struct {
	Kind Kind

	Attached    Attached     // A
	Baseline    string       // B: the check-in whose files Files amends
	Comment     string       // C
	Date        time.Time    // D: as the author claims
	NoteDate    time.Time    // E: where a technote stands on the timeline
	Note        string       // E: the technote's id
	Files       []File       // F
	Thread      string       // G: the first post of the thread
	Title       string       // H
	ReplyTo     string       // I
	Fields      []Field      // J
	Ticket      string       // K: the ticket's id
	Page        string       // L: the wiki page's name
	Members     []string     // M
	Mimetype    string       // N
	Parents     []string     // P: earlier check-ins, or the version that this one replaces
	Cherrypicks []Cherrypick // Q
	Checksum    string       // R: an MD5 sum over a check-in's files
	Tags        []Tag        // T
	User        string       // U: as the author claims
	Text        string       // W
}

// A File is one file of a check-in.
type File struct {
	Name    string
	Hash    string // empty if the file is removed from the baseline
	Perm    string // "x" for a program, "l" for a symbolic link, otherwise empty
	OldName string
}

// A Tag adds a name to an artifact, or takes it away.
type Tag struct {
	Op     byte // '+' adds, '-' cancels, '*' adds to descendants too
	Name   string
	Target string // a hash, or "*" for the artifact that holds the tag
	Value  string
}

// A Field is one change to a ticket.
type Field struct {
	Name, Value string
	Append      bool // Value extends the old value
}

// Attached says which file an attachment adds, and to what.
type Attached struct {
	Name   string
	Target string // a wiki page's name, or the id of a ticket or technote
	Hash   string // empty if the attachment is removed
}

// A Cherrypick is a change that a check-in copied or undid.
type Cherrypick struct {
	Hash, Base string
	Backout    bool
}

// Field returns the value that a ticket change gives the named field, or "" if it gives none.
func (a *Artifact) Field(name string) string {
	for _, f := range a.Fields {
		if f.Name == name {
			return f.Value
		}
	}
	return ""
}

// key is the form of the name by which Fossil sorts J cards.
func (f Field) key() string {
	if f.Append {
		return "+" + f.Name
	}
	return f.Name
}

// key orders T cards. No card holds a NUL, so it sorts a name before all that extend it.
func (t Tag) key() string { return string(t.Op) + t.Name + "\x00" + t.Target }
