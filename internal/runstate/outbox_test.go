package runstate

import (
	"context"
	"log/slog"
	"os"
	"testing"
)

func TestOnlyADamagedReportIsGivenUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // so that Flush tries once
	for name, c := range map[string]struct {
		write func(path string) error
		kept  bool
	}{
		"damaged":    {func(path string) error { return os.WriteFile(path, []byte(`{"vers`), 0o600) }, false},
		"newer":      {func(path string) error { return os.WriteFile(path, []byte(`{"version":99}`), 0o600) }, true},
		"unreadable": {func(path string) error { return os.Mkdir(path, 0o700) }, true},
	} {
		o := Outbox(t.TempDir())
		must(t, c.write(string(o.file(1))))
		err := o.Flush(ctx, nil, slog.New(slog.DiscardHandler))
		if kept := o.file(1).Exists(); kept != c.kept || (err != nil) != c.kept {
			t.Errorf("%s: kept is %v, and the error %v", name, kept, err)
		}
	}
}
