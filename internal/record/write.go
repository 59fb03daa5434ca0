package record

import (
	"context"
	"fmt"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/tool"
)

// Write checks and pushes artifacts that OCX composed. When it returns, the index has them.
func (r *Record) Write(ctx context.Context, s authority.Sender, artifacts ...*artifact.Artifact) (err error) {
	parcels := make([]Parcel, len(artifacts))
	for i, a := range artifacts {
		if parcels[i], err = r.Check(ctx, s, a); err != nil {
			return err
		}
	}
	return r.Push(ctx, s, parcels...)
}

// Send checks an artifact and, unless the call is a dry run, pushes it. It returns the artifact's hash.
func (r *Record) Send(ctx context.Context, call *tool.Call, s authority.Sender, what string, a *artifact.Artifact) (string, error) {
	parcel, err := r.Check(ctx, s, a)
	if err != nil {
		return "", err
	}
	return parcel.Hash(), call.Change(what, func() error { return r.Push(ctx, s, parcel) })
}

// Push writes parcels that were checked for s, tagging each message. When it returns, the index has them.
func (r *Record) Push(ctx context.Context, s authority.Sender, parcels ...Parcel) error {
	if len(parcels) == 0 {
		return nil
	}
	var blobs []fossil.Blob
	var artifacts []string
	for _, p := range parcels {
		stored, err := r.Repo.StoreLargeFile(ctx, s.Login, p.blob)
		if err != nil {
			return fmt.Errorf("writing to the repository: %w", err)
		}
		if stored {
			continue
		}
		blobs = append(blobs, p.blob)
		if p.artifact == nil {
			continue
		}
		artifacts = append(artifacts, p.blob.Hash)
		if tag := messageTag(p.artifact, p.blob.Hash); tag != nil {
			b := blobOf(tag)
			blobs, artifacts = append(blobs, b), append(artifacts, b.Hash)
		}
	}
	if len(blobs) == 0 {
		return nil
	}
	// From here on the write finishes, whether or not its caller stays to hear.
	ctx = context.WithoutCancel(ctx)
	if len(artifacts) > 0 {
		if err := r.Vault.Vouch(ctx, s, artifacts); err != nil {
			return err
		}
	}
	if err := r.pusher.push(ctx, r.Repo, s.Login, blobs); err != nil {
		return fmt.Errorf("writing to the repository: %w", err)
	}
	return r.CatchUp(ctx)
}
