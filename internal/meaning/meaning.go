// Package meaning finds the posts, tickets, pages and files of trunk that are nearest in meaning to a
// text, by the embeddings of a model in the project's Ollama.
//
// An item is one such thing. Its public text is cut into pieces, and each piece has a vector. The
// index, a SQLite file beside the repository, holds the items' names and the vectors under the hashes
// of their pieces, but no text. So an edit costs only the pieces that it changed. The file can be
// deleted at any time, and is made again.
//
// [Update] compares the index with a list of what stands in the repository now. That one rule covers
// new text, edits, moderation, shunning and restores. [Follow] applies it when the record has news or
// someone searches, and never by the clock.
//
// The package keeps to these rules:
//
//   - The index proposes, and the repository decides. A hit is shown only if the piece that matched is
//     part of the item's public text at that moment, so an index that lags can miss but cannot leak.
//   - Only the kinds that the reader may see are ranked, so the others do not show even as gaps.
//   - All vectors come from one model. A name can be given other weights, so every request also
//     embeds a fixed probe, and the index is emptied when the probe's vector moves.
//   - A lock lets one update run at a time, in any process. Searches do not wait for it, and may empty the
//     index under it; it then starts again.
package meaning

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"ocx/internal/record"
)

// modelSetting is the repository's setting that names the model. It does not sync, and only an admin can write it.
const modelSetting = "ocx-meaning-model"

// A Model is an embedding model, and the Ollama that has it.
type Model struct{ Name, URL string }

// ModelOf returns a project's model, or fails with [ErrNoModel].
func ModelOf(ctx context.Context, r *record.Record) (Model, error) {
	name, err := r.Repo.Config(ctx, modelSetting)
	if name == "" {
		return Model{}, cmp.Or(err, ErrNoModel)
	}
	return ModelNamed(ctx, r, name)
}

// ModelNamed returns the model of that name in the project's Ollama.
func ModelNamed(ctx context.Context, r *record.Record, name string) (Model, error) {
	environment, err := r.Environment(ctx)
	return Model{name, strings.TrimRight(environment.Ollama(), "/")}, err
}

// SetModel names the project's model, and empties the index if it is another's. No name switches
// search by meaning off.
func SetModel(ctx context.Context, r *record.Record, name string) error {
	defer r.WakeMeaning()
	if err := r.Repo.SetConfig(ctx, map[string]string{modelSetting: name}); err != nil {
		return err
	}
	if _, err := os.Stat(indexFile(r)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	x, err := openIndex(ctx, r, name)
	if err != nil {
		return err
	}
	return x.db.Close()
}

// Status says how far the index has come.
type Status struct {
	Filled  bool   `json:"filled" doc:"whether the index has been filled, so that searches use it"`
	Indexed int    `json:"indexed" doc:"how many posts, tickets, pages and files it has taken in"`
	Due     int    `json:"due" doc:"how many more it knows of"`
	Refused int    `json:"refused,omitempty" doc:"how many pieces of text the model would not embed"`
	Trouble string `json:"trouble,omitempty" doc:"why the last update stopped"`
}

// StatusOf returns the status of a project's index for its model, without asking Ollama.
func StatusOf(ctx context.Context, r *record.Record, m Model) (Status, error) {
	x, err := openIndex(ctx, r, m.Name)
	if err != nil {
		return Status{}, err
	}
	defer x.db.Close()
	return x.status(ctx)
}
