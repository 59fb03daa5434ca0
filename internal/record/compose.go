package record

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

const markdown = "text/x-markdown"

// replyField says which change of a ticket a comment answers. Fossil keeps a field that it does not know.
const replyField = "ocx_reply_to"

// maxLine bounds a title.
const maxLine = 500

// Line checks an input that must be one line of text, and returns it without the space around it.
func Line(name, text string) (string, error) {
	text = strings.TrimSpace(text)
	if text == "" || len(text) > maxLine || strings.ContainsFunc(text, unicode.IsControl) {
		return "", tool.Errorf(tool.Invalid, "write the %s as one line of up to %d bytes", name, maxLine)
	}
	return text, nil
}

// NewThread composes the first post of a thread.
func (r *Record) NewThread(s authority.Sender, title, text string) *artifact.Artifact {
	return &artifact.Artifact{Kind: artifact.Forum, Date: r.pusher.now(), User: s.Login, Title: cmp.Or(title, "Untitled"), Mimetype: markdown, Text: text}
}

// NewReply composes a reply to a post of a thread, or a comment on a ticket.
func (r *Record) NewReply(s authority.Sender, place Place, to, text string) *artifact.Artifact {
	if place.Ticket {
		return r.NewChange(s, place.ID, artifact.Field{Name: "icomment", Value: text}, artifact.Field{Name: replyField, Value: to})
	}
	return &artifact.Artifact{Kind: artifact.Forum, Date: r.pusher.now(), User: s.Login, Thread: place.ID, ReplyTo: to, Mimetype: markdown, Text: text}
}

// NewChange composes a change to a ticket's fields. With no ticket, it files a new one.
func (r *Record) NewChange(s authority.Sender, ticket string, fields ...artifact.Field) *artifact.Artifact {
	if ticket == "" {
		id := make([]byte, 20)
		rand.Read(id)
		ticket = hex.EncodeToString(id)
	}
	fields = append(fields, artifact.Field{Name: "login", Value: s.Login}, artifact.Field{Name: "mimetype", Value: markdown})
	return &artifact.Artifact{Kind: artifact.Ticket, Date: r.pusher.now(), User: s.Login, Ticket: ticket, Fields: fields}
}

// NewTags composes a change of tags.
func (r *Record) NewTags(s authority.Sender, tags ...artifact.Tag) *artifact.Artifact {
	return &artifact.Artifact{Kind: artifact.Control, Date: r.pusher.now(), User: s.Login, Tags: tags}
}

// messageTag returns the tag for the message that a holds, or nil. It depends on a alone, so a
// second push of a adds no second tag.
func messageTag(a *artifact.Artifact, hash string) *artifact.Artifact {
	kind := messageOf(a).Kind()
	if kind == "" || a.Kind != artifact.Forum && a.Kind != artifact.Ticket {
		return nil
	}
	tag := artifact.Tag{Op: '+', Name: protocol.MessageTag, Target: hash, Value: string(kind)}
	return &artifact.Artifact{Kind: artifact.Control, Date: a.Date, User: a.User, Tags: []artifact.Tag{tag}}
}

func onlyTagsMessages(a *artifact.Artifact) bool {
	return !slices.ContainsFunc(a.Tags, func(t artifact.Tag) bool { return t.Name != protocol.MessageTag })
}

// NewTechnote composes a version of the tech-note with that id, after the version replaces, if there is one.
func (r *Record) NewTechnote(s authority.Sender, id, replaces, title, text string) *artifact.Artifact {
	now := r.pusher.now()
	a := &artifact.Artifact{Kind: artifact.Technote, Date: now, User: s.Login, Note: id, NoteDate: now, Comment: title, Mimetype: markdown, Text: text}
	if replaces != "" {
		a.Parents = []string{replaces}
	}
	return a
}
