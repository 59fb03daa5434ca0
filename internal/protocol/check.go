package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"ocx/internal/suggest"
)

// Check returns the first thing that would keep r from running on any node. Call Choose before it.
func (r Run) Check() error {
	for _, text := range slices.AppendSeq([]string{r.Objective}, maps.Values(r.With)) {
		if strings.ContainsRune(text, 0) {
			return errors.New("take the NUL character out of the objective and the parameters")
		}
	}
	if len(marshal(r.Layers)) > MaxPattern {
		return fmt.Errorf("the layers are larger than the limit of %s", Size(MaxPattern))
	}
	return cmp.Or(r.checkProcess(), r.Process.checkSchedule(), r.Process.checkControls(), r.checkTurns(), r.checkSteps(), r.checkReview(), r.Sandbox.check(), r.checkVariables())
}

// IsName reports whether s can name a login, a project, a secret, a cache or a service.
func IsName(s string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return s != "" && len(s) <= 64 && strings.IndexByte(alphanumeric, s[0]) >= 0 && strings.Trim(s, alphanumeric+"._-") == ""
}

// NameRule says what IsName accepts.
const NameRule = "use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit"

func oneOf(path, value string, known ...string) error {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("%s: unknown value %q; %s", path, value, suggest.Hint(value, known))
}

func (r Run) checkProcess() error {
	p := r.Process
	switch {
	case len(r.Values().Command(p.Command)) == 0 || p.Command[0] == "":
		return errors.New(`process.command is required, such as ["/bin/sh", "-c", "make test"]`)
	case p.User != "" && !IsName(p.User):
		return errors.New("process.user: " + NameRule)
	case !p.Session && (len(p.Hears) > 0 || p.Ends || p.Deliveries == "start"):
		return errors.New(`process: hears, ends and deliveries are for a session; add "session": true`)
	case p.Terminal && (p.Deliveries == "start" || p.Reply != ""):
		return errors.New(`process.terminal: a terminal holds one long process, so it cannot have "deliveries": "start" or reply`)
	case p.Reply != "" && !r.Has(StepPassword):
		return errors.New(`process.reply: a run needs the step {"step": "password"} to post as its own user`)
	case p.Reply != "" && p.Session && !p.TurnPerPost():
		return errors.New(`process.reply: a session has turns only with "deliveries": "start"`)
	}
	for name := range p.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("process.env: %q cannot name a variable", name)
		}
	}
	for _, glob := range p.Branches {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("process.branches: %q is no glob; close each [ and put no \\ last", glob)
		}
	}
	for _, f := range p.UnversionedFiles {
		if f.At == "" || f.As == "" {
			return errors.New("process.unversioned_files: each needs at and as")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Services)) {
		if err := p.Services[name].check(name, r.Values()); err != nil {
			return at("process.services."+name, err)
		}
	}
	return cmp.Or(
		oneOf("process.deliveries", p.Deliveries, "feed", "start"),
		oneOf("process.terminal_ready", p.TerminalReady, "at_once", "status"),
		oneOf("process.reply", p.Reply, "stdout"),
		oneOf("process.keep.stdout_when", p.Keep.StdoutWhen, "failed", "always"),
	)
}

func (s Service) check(name string, values Values) error {
	if !IsName(name) {
		return errors.New(NameRule)
	}
	u, err := url.Parse(values.Fill(s.URL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return errors.New("url: write an http or https URL, with any key in headers")
	}
	for _, path := range s.Paths {
		if !strings.HasPrefix(path, "/") || strings.ContainsAny(strings.TrimSuffix(path, "/*"), "?*") {
			return fmt.Errorf("paths: write %q in full, from /, with no query, and no wildcard but a last /*", path)
		}
	}
	return oneOf("meter", s.Meter, "anthropic", "openai", "ollama")
}

// stepKeys returns the keys that a step must have, and those that it may have besides.
func stepKeys(step string) (required, optional []string) {
	switch step {
	case StepDirectory:
		return []string{"at"}, []string{"remove_on"}
	case StepClone:
		return []string{"into"}, nil
	case StepCheckout:
		return []string{"into"}, []string{"of"}
	case StepFiles:
		return []string{"into"}, []string{"of", "from_trunk"}
	case StepCache:
		return []string{"name", "at"}, []string{"shared", "lasting"}
	case StepCommand:
		return []string{"command"}, nil
	}
	return nil, nil
}

func (l Layers) checkSteps() error {
	seen := map[string]bool{}
	for i, s := range l.Workspace {
		err := s.checkKeys()
		switch {
		case err != nil:
		case s.Step == StepDirectory && i > 0:
			err = errors.New("the directory step comes first, and once")
		case s.Step == StepDirectory && (strings.Contains(s.At, "$$workspace$$") || strings.Contains(s.At, "$$tree$$")):
			err = errors.New("this step makes $$workspace$$; put it under $$root$$")
		case seen[s.Step] && (s.Step == StepClone || s.Step == StepCheckout):
			err = fmt.Errorf("a workspace has one %s step", s.Step)
		case s.Step == StepCheckout && !seen[StepClone]:
			err = errors.New("a checkout step needs a clone step before it")
		case s.Step == StepCache && !IsName(s.Name):
			err = errors.New("name: " + NameRule)
		}
		if err != nil {
			return at(fmt.Sprintf("workspace[%d]", i), err)
		}
		seen[s.Step] = true
	}
	return nil
}

func (s Step) checkKeys() error {
	steps := []string{StepDirectory, StepPassword, StepClone, StepCheckout, StepFiles, StepCache, StepCommand}
	if !slices.Contains(steps, s.Step) {
		return fmt.Errorf("unknown step %q; %s", s.Step, suggest.Hint(s.Step, steps))
	}
	given := *body[map[string]any](marshal(s))
	required, optional := stepKeys(s.Step)
	for _, key := range required {
		if given[key] == nil {
			return fmt.Errorf("a %s step needs %q", s.Step, key)
		}
	}
	known := slices.Concat(required, optional, []string{"step"})
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("a %s step takes no %q; %s", s.Step, key, suggest.Hint(key, known))
		}
	}
	return oneOf("remove_on", s.RemoveOn, "saved")
}
