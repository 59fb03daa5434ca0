package runs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// readPattern reads a pattern from a file or a URL, and returns the name that it goes by on the record. For a page
// there is no text. It runs on the caller's machine, so the server can never be made to read or fetch anything for a caller.
func readPattern(ctx context.Context, dir, pattern string) (name, text string, err error) {
	var source io.ReadCloser
	if u, _ := url.Parse(pattern); u != nil && (u.Scheme == "http" || u.Scheme == "https") {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		source, err = fetch(ctx, pattern)
		u.User, u.RawQuery = nil, "" // These may hold a key.
		name = u.String()
	} else {
		// A name with no ending means a page, whatever happens to lie in this folder.
		if filepath.Ext(pattern) == "" && !strings.Contains(strings.TrimPrefix(pattern, protocol.PatternPrefix), "/") {
			return pattern, "", nil
		}
		path := pattern
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if source, err = os.Open(path); errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(pattern, protocol.PatternPrefix) {
			return pattern, "", nil
		}
		name = filepath.Base(path)
	}
	if err != nil {
		return "", "", tool.Errorf(tool.NotFound, "cannot read the pattern: %w", err)
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, protocol.MaxPattern+1))
	if err != nil {
		return "", "", tool.Errorf(tool.Invalid, "cannot read the pattern: %w", err)
	}
	// What could not travel as text is refused here, in the words that the server would use.
	if text = string(data); text == "" || !utf8.Valid(data) {
		_, err = parsePattern(name, text)
	}
	return name, text, err
}

func fetch(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(errors.New("its server answered "+response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// patternText returns the text that came with a call or, without one, that of the page of that name.
func patternText(ctx context.Context, r *record.Record, name, text string) (string, protocol.PatternRef, error) {
	if text != "" {
		return text, protocol.PatternRef{Name: name, Version: artifact.Hash([]byte(text))}, nil
	}
	page, err := patternPage(ctx, r, pageName(name))
	return page.Text, protocol.PatternRef{Name: page.Name, Version: page.Hash}, err
}

// loadPattern parses what patternText returns.
func loadPattern(ctx context.Context, r *record.Record, name, text string) (protocol.Pattern, protocol.PatternRef, error) {
	text, ref, err := patternText(ctx, r, name, text)
	if err != nil {
		return protocol.Pattern{}, ref, err
	}
	pattern, err := parsePattern(ref.Name, text)
	return pattern, ref, err
}

func parsePattern(name, text string) (protocol.Pattern, error) {
	pattern, err := protocol.ParsePattern(text)
	if err != nil {
		return pattern, tool.Errorf(tool.Invalid, "%s: %w", name, err)
	}
	return pattern, nil
}

func pageName(pattern string) string {
	return protocol.PatternPrefix + strings.TrimPrefix(pattern, protocol.PatternPrefix)
}

func patternPage(ctx context.Context, r *record.Record, name string) (record.Page, error) {
	if name == protocol.EnvironmentPage {
		return record.Page{}, tool.Errorf(tool.NotFound, "%s is the project's environment, not a pattern", name).WithFix("ocx patterns")
	}
	page, err := r.TrustedPage(ctx, name)
	if err != nil || strings.TrimSpace(page.Text) != "" {
		return page, err
	}
	if latest, err := r.Page(ctx, name); err != nil {
		return page, err
	} else if strings.TrimSpace(latest.Text) != "" {
		return page, tool.Errorf(tool.Refused, "no admin has saved the page %s since OCX began to serve this project, so it does not count; read it first", name).
			WithFix("ocx patterns --adopt %s", tool.Quote(name))
	}
	names, err := r.PageNames(ctx, protocol.PatternPrefix)
	if err != nil {
		return page, err
	}
	names = slices.DeleteFunc(names, func(n string) bool { return n == protocol.EnvironmentPage })
	return page, tool.Errorf(tool.NotFound, "there is no pattern %.80q (for a file, write ./NAME); %s", name, suggest.Hint(name, names)).WithFix("ocx patterns")
}
