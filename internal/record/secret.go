package record

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/redact"
	"ocx/internal/tool"
)

// secretsFor returns the values of the secrets that a run uses, and the names of those that are not set.
func (r *Record) secretsFor(ctx context.Context, spec protocol.Run) (values map[string]string, missing []string, err error) {
	values = map[string]string{}
	for _, name := range spec.Secrets() {
		if value, err := r.Vault.Secret(ctx, name); err != nil {
			return nil, nil, err
		} else if value == "" {
			missing = append(missing, name)
		} else {
			values[name] = value
		}
	}
	return values, missing, nil
}

func (r *Record) vetSecrets(ctx context.Context, spec protocol.Run) error {
	_, missing, err := r.secretsFor(ctx, spec)
	if len(missing) == 0 {
		return err
	}
	return tool.Errorf(tool.NotFound, "the run needs the secret %s, which is not set", strings.Join(missing, " and the secret ")).
		WithFix("ocx secret %s < FILE", tool.Quote(missing[0]))
}

// secretsOf returns the secrets that could be in what s writes, or nil if s is no run or has none.
func (r *Record) secretsOf(ctx context.Context, s authority.Sender) (*redact.Set, error) {
	if s.Run == "" {
		return nil, nil
	}
	run, _, err := r.view().run(ctx, s.Run)
	var values []string
	for _, name := range run.Secrets {
		value, err := r.Vault.Secret(ctx, name)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	if len(values) == 0 {
		return nil, err
	}
	return r.redactors.of(values), err
}

// redactWords takes a run's secrets out of the words of an artifact that OCX composed for it.
func (d *WriteDoor) redactWords(a *artifact.Artifact) {
	a.Text, a.Title = d.secrets.String(a.Text), d.secrets.String(a.Title)
	for i, f := range a.Fields {
		a.Fields[i].Value = d.secrets.String(f.Value)
	}
}

// refuseSecrets guards bytes that a run made itself, which cannot be changed without changing their name.
func (d *WriteDoor) refuseSecrets(content []byte) error {
	found, err := d.secrets.In(bytes.NewReader(content))
	if found {
		return tool.Errorf(tool.Refused, "it holds one of the run's secrets, and what is pushed stays in every clone for good")
	}
	return err
}

// redactors remembers the last set of secrets, since a run writes again and again with the same.
type redactors struct {
	mu     sync.Mutex // guards both
	values []string
	set    *redact.Set
}

func (c *redactors) of(values []string) *redact.Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.values, values) {
		c.values, c.set = values, redact.New(values)
	}
	return c.set
}
