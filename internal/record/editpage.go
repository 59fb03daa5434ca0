package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"ocx/internal/authority"
	"ocx/internal/tool"
)

// maxPageName is Fossil's limit.
const maxPageName = 100

// editTries bounds how often an edit gives way to others. Each time, one of them has landed.
const editTries = 50

var errOvertaken = errors.New("another version came first")

// EditPage writes the version of a page that edit makes of its present text, unless the call is a dry
// run. Each version is replaced once, under a key that names it, so of two edits at once one gives
// way, and is made again on the other's text.
func (r *Record) EditPage(ctx context.Context, call *tool.Call, s authority.Sender, name string, edit func(text string) (string, error)) (Page, error) {
	return r.editPage(ctx, call, s, name, false, edit)
}

// EditTrustedPage is EditPage on the last version that counts, whatever others have sent since.
func (r *Record) EditTrustedPage(ctx context.Context, call *tool.Call, s authority.Sender, name string, edit func(text string) (string, error)) (Page, error) {
	return r.editPage(ctx, call, s, name, true, edit)
}

func (r *Record) editPage(ctx context.Context, call *tool.Call, s authority.Sender, name string, trusted bool, edit func(string) (string, error)) (Page, error) {
	if name == "" || len(name) > maxPageName || strings.ContainsFunc(name, unicode.IsControl) || strings.Trim(name, " ") != name || strings.Contains(name, "  ") {
		return Page{}, tool.Errorf(tool.Invalid, "write the page's name as one line of up to %d bytes, with single spaces between its words", maxPageName)
	}
	for range editTries {
		if page, err := r.tryEdit(ctx, call, s, name, trusted, edit); !errors.Is(err, errOvertaken) {
			return page, err
		}
	}
	return Page{}, tool.Errorf(tool.Conflict, "others keep changing the page %s", name).WithFix("try again")
}

func (r *Record) tryEdit(ctx context.Context, call *tool.Call, s authority.Sender, name string, trusted bool, edit func(string) (string, error)) (Page, error) {
	old, err := r.view().page(ctx, name, trusted)
	if err != nil {
		return old, err
	}
	// An admin's version is trusted whole, with all that it kept of the one before.
	if authority.Reserved(name) && s.Admin() && old.Text != "" && !authority.Vouches(old.Sender, name) {
		return old, tool.Errorf(tool.Conflict, "no admin sent the last version of %s, and your edit would vouch for all of it", name).
			WithFix("read it through, and save it at Fossil's own wiki page")
	}
	text, err := edit(old.Text)
	if err != nil || text == old.Text {
		return old, err
	}
	a, err := r.NewVersion(ctx, s, name, text)
	if err != nil {
		return old, err
	}
	if now, err := r.view().page(ctx, name, trusted); err != nil || now.Hash != old.Hash {
		return old, cmp.Or(err, errOvertaken)
	}
	parcel, err := r.Check(ctx, s, a)
	if err != nil {
		return old, err
	}
	return Page{Name: name, Hash: parcel.Hash(), Sender: s, Time: a.Date, Text: text}, call.Change("write the wiki page "+name, func() error {
		// One whose version does not count must not use up the key of those whose versions do.
		key := fmt.Sprintf("wiki/%s/%s", old.Hash, name)
		if authority.Reserved(name) && authority.Vouches(s, name) {
			key = "trusted " + key
		}
		written, err := r.once(ctx, key, "", s, a)
		if err == nil && written.Hash != parcel.Hash() {
			return errOvertaken
		}
		return err
	})
}
