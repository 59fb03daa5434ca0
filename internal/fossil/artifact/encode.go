package artifact

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Encode writes the artifact's cards in order, and the Z card. Every value is escaped, so none can
// add a card. It does not check that the cards make an artifact of a.Kind: [Parse] does.
func (a *Artifact) Encode() []byte {
	var w writer
	w.card('A', a.Attached.Name, a.Attached.Target, a.Attached.Hash)
	w.card('B', a.Baseline)
	if a.Comment != "" || a.Kind == Checkin {
		w.line('C', a.Comment)
	}
	if a.Kind != Cluster {
		w.line('D', a.Date.UTC().Format(dateLayout))
	}
	if a.Note != "" {
		w.line('E', a.NoteDate.UTC().Format(dateLayout), a.Note)
	}
	for _, f := range sorted(a.Files, func(f File) string { return f.Name }) {
		if f.OldName != "" {
			f.Perm = cmp.Or(f.Perm, "w")
		}
		w.card('F', f.Name, f.Hash, f.Perm, f.OldName)
	}
	w.card('G', a.Thread)
	if a.Title != "" || (a.Kind == Forum && a.ReplyTo == "") {
		w.line('H', a.Title)
	}
	w.card('I', a.ReplyTo)
	for _, f := range sorted(a.Fields, Field.key) {
		w.card('J', f.key(), f.Value)
	}
	w.card('K', a.Ticket)
	w.card('L', a.Page)
	for _, hash := range slices.Sorted(slices.Values(a.Members)) {
		w.card('M', hash)
	}
	w.card('N', a.Mimetype)
	w.card('P', a.Parents...)
	for _, q := range a.Cherrypicks {
		op := "+"
		if q.Backout {
			op = "-"
		}
		w.card('Q', op+q.Hash, q.Base)
	}
	w.card('R', a.Checksum)
	for _, t := range sorted(a.Tags, Tag.key) {
		w.card('T', string(t.Op)+t.Name, t.Target, t.Value)
	}
	w.card('U', a.User)
	if a.Kind == Forum || a.Kind == Wiki || a.Kind == Technote {
		w.line('W', strconv.Itoa(len(a.Text)))
		w.WriteString(a.Text)
		w.WriteByte('\n')
	}
	w.WriteString(zCard(w.Bytes()))
	return w.Bytes()
}

type writer struct{ bytes.Buffer }

// card writes a card without its trailing empty arguments, and nothing if all are empty.
func (w *writer) card(letter byte, args ...string) {
	for len(args) > 0 && args[len(args)-1] == "" {
		args = args[:len(args)-1]
	}
	if len(args) > 0 {
		w.line(letter, args...)
	}
}

// line writes a card with every argument.
func (w *writer) line(letter byte, args ...string) {
	w.WriteByte(letter)
	for _, arg := range args {
		w.WriteByte(' ')
		w.WriteString(Escape(arg))
	}
	w.WriteByte('\n')
}

func sorted[T any](list []T, key func(T) string) []T {
	return slices.SortedStableFunc(slices.Values(list), func(a, b T) int { return strings.Compare(key(a), key(b)) })
}
