package record

import (
	"context"
	"errors"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/redact"
	"ocx/internal/store"
	"ocx/internal/tool"
)

// Parcel is an artifact or a file that the write door has checked. Nothing else can be pushed.
type Parcel struct {
	blob     fossil.Blob
	artifact *artifact.Artifact // nil for a plain file
}

// Hash returns the name that the parcel will have in the repository.
func (p Parcel) Hash() string { return p.blob.Hash }

// Check is the write door, for an artifact that OCX composed. It changes nothing.
func (r *Record) Check(ctx context.Context, s authority.Sender, a *artifact.Artifact) (Parcel, error) {
	if strings.ContainsRune(textOf(a), 0) {
		return Parcel{}, tool.Errorf(tool.Invalid, "the text holds a NUL character, at which Fossil would cut it; take it out")
	}
	door, err := r.WriteDoor(ctx, s)
	if err != nil {
		return Parcel{}, err
	}
	door.redactWords(a)
	return door.Check(ctx, blobOf(a))
}

func blobOf(a *artifact.Artifact) fossil.Blob {
	content := a.Encode()
	return fossil.Blob{Hash: artifact.Hash(content), Content: content}
}

// A WriteDoor checks the files and artifacts of one push, in order.
type WriteDoor struct {
	record   *Record
	sender   authority.Sender
	secrets  *redact.Set       // as they were when the push began
	branches map[string]string // of the check-ins that have passed
}

// WriteDoor returns the write door for one push by s.
func (r *Record) WriteDoor(ctx context.Context, s authority.Sender) (*WriteDoor, error) {
	secrets, err := r.secretsOf(ctx, s)
	if err != nil {
		return nil, err
	}
	return &WriteDoor{r, s, secrets, map[string]string{}}, nil
}

// Branch returns the branch of a check-in that has passed the door, or "".
func (d *WriteDoor) Branch(checkin string) string { return d.branches[checkin] }

// Check checks any bytes. It changes nothing on the record.
func (d *WriteDoor) Check(ctx context.Context, b fossil.Blob) (Parcel, error) {
	if len(b.Content) > protocol.MaxSharedFile {
		return Parcel{}, tool.Errorf(tool.Invalid, "%s", protocol.FileLimit())
	}
	if err := d.refuseSecrets(b.Content); err != nil {
		return Parcel{}, err
	}
	if !artifact.Resembles(b.Content) {
		return Parcel{blob: b}, Refusal(authority.MayStore(d.sender))
	}
	a, err := artifact.Parse(b.Content)
	if err != nil {
		return Parcel{}, tool.Errorf(tool.Invalid, "Fossil could take it for one of its own artifacts, and it is no well-formed one: %w", err)
	}
	if len(textOf(a)) > protocol.MaxPost || len(a.Text) > protocol.MaxPost {
		return Parcel{}, tool.Errorf(tool.Invalid, "the text is larger than the limit of %s; shorten it, or commit it as a file", protocol.Size(protocol.MaxPost))
	}
	setting, err := d.record.setting(ctx, d.sender, a, d.branches)
	if err != nil {
		return Parcel{}, err
	}
	if err := authority.MayWrite(d.sender, a, setting); err != nil {
		return Parcel{}, Refusal(err)
	}
	if a.Kind == artifact.Checkin {
		d.branches[b.Hash] = authority.BranchOf(a, setting.ParentBranch)
	}
	return Parcel{b, a}, nil
}

// Refusal turns a verdict of package authority into a tool's error.
func Refusal(err error) error {
	if err == nil {
		return nil
	}
	return tool.Errorf(tool.Refused, "%w", err)
}

// setting looks up what the rules need to know around an artifact.
func (r *Record) setting(ctx context.Context, s authority.Sender, a *artifact.Artifact, branches map[string]string) (in authority.Setting, err error) {
	in.Now = time.Now()
	switch {
	case a.Kind == artifact.Forum && len(a.Parents) > 0:
		var edited Post
		if edited, err = r.Post(ctx, a.Parents[0]); edited.Place.ID == a.Thread || a.Thread == "" && edited.Place.ID == edited.Hash {
			in.EditedSender = edited.Sender.Login
		}
	case a.Kind == artifact.Ticket:
		if in.Moderated, err = r.Moderates(ctx, ModerateTickets); err == nil {
			in.NewTicket, err = store.One[bool](ctx, r.index, `SELECT NOT EXISTS (SELECT 1 FROM post WHERE place = ?)`, a.Ticket)
		}
	case a.Kind == artifact.Wiki:
		in.Moderated, err = r.Moderates(ctx, ModerateWiki)
	case a.Kind == artifact.Checkin && len(a.Parents) > 0:
		if in.ParentBranch = branches[a.Parents[0]]; in.ParentBranch == "" {
			in.ParentBranch, err = r.Repo.Branch(ctx, a.Parents[0])
		}
		if errors.Is(err, fossil.ErrNotFound) {
			return in, tool.Errorf(tool.Invalid, "its parent %s is no check-in that the server holds", protocol.Short(a.Parents[0]))
		}
		if err == nil && s.Run != "" {
			in.Branches, err = r.Branches(ctx, s.Run)
		}
	}
	return in, err
}

// Fossil's settings for holding changes for a moderator.
const (
	ModerateTickets = "modreq-tkt"
	ModerateWiki    = "modreq-wiki"
)

// Moderates reports whether one of those settings is on.
func (r *Record) Moderates(ctx context.Context, setting string) (bool, error) {
	value, err := r.Repo.Config(ctx, setting)
	return fossil.IsOn(value), err
}

// Branches returns the globs of the branches that a run may commit to, or nil for any.
func (r *Record) Branches(ctx context.Context, hash string) ([]string, error) {
	run, err := r.Run(ctx, hash)
	if err != nil {
		return nil, err
	}
	spec, err := r.Spec(ctx, run)
	if err != nil {
		return nil, err
	}
	values := r.values(run, spec, run.State.User)
	for i, glob := range spec.Process.Branches {
		spec.Process.Branches[i] = values.Fill(glob)
	}
	if run.Sender.Run == "" {
		return spec.Process.Branches, nil
	}
	parent, err := r.Branches(ctx, run.Sender.Run)
	return authority.ChildBranches(spec.Process.Branches, parent, run.State.User), err
}

// values returns the variables of a run that the server can know.
func (r *Record) values(run Run, spec protocol.Run, user string) protocol.Values {
	return spec.Values().Set(protocol.VarRun, run.Hash).Set(protocol.VarNode, run.Node).
		Set(protocol.VarProcessUser, user).Set(protocol.VarRepositoryName, r.Name())
}
