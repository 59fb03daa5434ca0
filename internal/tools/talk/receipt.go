package talk

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Receipt says who sent artifacts.
var Receipt = tool.Define(tool.Spec{
	Name: "receipt", Group: group, Needs: "o2rj",
	Doc: "Say who the server received artifacts from, or what a user may do. The author that an artifact names proves nothing.",
}, receipt)

const maxReceipts = 1000

type receiptInput struct {
	Artifacts string `json:"artifacts,omitempty" arg:"optional" alias:"hashes" doc:"their hashes, separated by spaces"`
	User      string `json:"user,omitempty" doc:"a login whose letters to report"`
}

type receiptResult struct {
	Receipts []artifactReceipt `json:"receipts"`
	User     *userReceipt      `json:"user,omitempty"`
}

type artifactReceipt struct {
	Hash     string          `json:"hash"`
	Received bool            `json:"received"`
	Sender   string          `json:"sender,omitempty" doc:"absent if it has none, or none yet"`
	Letters  string          `json:"letters,omitempty" doc:"what the sender held when the server first saw it"`
	Party    authority.Party `json:"party,omitempty"`
	Order    int64           `json:"order,omitempty" doc:"its place in the record"`
	Time     string          `json:"time,omitempty"`
	Note     string          `json:"note,omitempty" doc:"why it carries no authority"`
}

type userReceipt struct {
	Login            string `json:"login"`
	Letters          string `json:"letters" doc:"with all that they imply"`
	WikiModerated    bool   `json:"wiki_moderated"`
	TicketsModerated bool   `json:"tickets_moderated"`
}

func receipt(ctx context.Context, call *tool.Call, in receiptInput) (result receiptResult, err error) {
	r, names := record.Of(call), strings.Fields(in.Artifacts)
	if len(names) == 0 && in.User == "" || len(names) > maxReceipts {
		return result, tool.Errorf(tool.Invalid, "give from 1 to %d hashes, or a user", maxReceipts)
	}
	result.Receipts = make([]artifactReceipt, len(names))
	for i, name := range names {
		if result.Receipts[i], err = receiptOf(ctx, r, name); err != nil {
			return result, err
		}
	}
	if in.User != "" {
		result.User, err = userOf(ctx, r, in.User)
	}
	return result, err
}

func receiptOf(ctx context.Context, r *record.Record, name string) (artifactReceipt, error) {
	prefix, err := protocol.Prefix(name)
	if err != nil {
		return artifactReceipt{}, tool.Errorf(tool.Invalid, "%w", err)
	}
	hash, err := r.Repo.Resolve(ctx, prefix)
	switch {
	case errors.Is(err, fossil.ErrNotFound):
		return artifactReceipt{Hash: prefix, Note: "the server does not hold it, or holds it for a moderator"}, nil
	case errors.Is(err, fossil.ErrAmbiguous):
		return artifactReceipt{}, tool.Errorf(tool.Invalid, "several artifacts begin with %s; give more of the hash", prefix)
	case err != nil:
		return artifactReceipt{}, err
	}
	j, judged, err := r.Vault.Judgment(ctx, hash)
	out := artifactReceipt{Hash: hash, Received: true, Sender: j.Sender.Login, Letters: j.Sender.Letters, Party: j.Sender.Party, Order: j.Seq}
	if judged {
		out.Time = j.Time.UTC().Format(time.RFC3339)
	}
	if j.Sender.Party == authority.History {
		out.Note = "it was here before OCX first served this repository"
	} else if j.Sender.Party == "" && err == nil {
		out.Note, err = whyNoSender(ctx, r, hash)
	}
	return out, err
}

func whyNoSender(ctx context.Context, r *record.Record, hash string) (string, error) {
	pending, err := r.Vault.Pending(ctx)
	for _, p := range pending {
		if p.Hash == hash {
			return "it waits for artifacts that were announced with it; sync again from the clone that sent it", nil
		}
	}
	return "it is a file, or came by an import, a pull or a push that nobody signed", err
}

func userOf(ctx context.Context, r *record.Record, login string) (*userReceipt, error) {
	user, err := r.Repo.User(ctx, login)
	if errors.Is(err, fossil.ErrNotFound) {
		return nil, tool.Errorf(tool.NotFound, "there is no user %.64q", login)
	}
	wiki, wikiErr := r.Moderates(ctx, record.ModerateWiki)
	tickets, ticketsErr := r.Moderates(ctx, record.ModerateTickets)
	return &userReceipt{login, string(user.Letters), wiki && !user.Letters.Any("l"), tickets && !user.Letters.Any("q")}, errors.Join(err, wikiErr, ticketsErr)
}

func (r receiptResult) Show(p *tool.Page) {
	var rows [][]string
	for _, a := range r.Receipts {
		rows = append(rows, []string{protocol.Short(a.Hash), a.Sender, a.Letters, strconv.FormatInt(a.Order, 10), a.Note})
	}
	if rows != nil {
		p.Table([]string{"artifact", "sender", "letters", "order", "note"}, rows)
	}
	if u := r.User; u != nil {
		p.Field("user", u.Login)
		p.Field("letters", u.Letters)
		p.Field("wiki edits moderated", u.WikiModerated)
		p.Field("tickets moderated", u.TicketsModerated)
	}
}
