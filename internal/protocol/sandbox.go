package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Sandbox says what a run can see and reach. A nil list is the default; an empty one is none.
type Sandbox struct {
	UID               *int          `json:"uid,omitempty"`
	GID               *int          `json:"gid,omitempty"`
	Proc              string        `json:"proc,omitempty"`
	Dev               string        `json:"dev,omitempty"`
	Tmp               string        `json:"tmp,omitempty"`
	LinuxCapabilities []string      `json:"linux_capabilities,omitempty" v1:"capabilities"`
	ReadOnly          []string      `json:"read_only,omitzero"`
	ReadWrite         []string      `json:"read_write,omitzero"`
	Programs          []string      `json:"programs,omitempty"`
	Homes             []string      `json:"homes,omitempty"`
	CreatedFiles      []CreatedFile `json:"created_files,omitempty" v1:"files"`
	WorkspaceAt       string        `json:"workspace_at,omitempty"`
	Network           Network       `json:"network,omitzero"`
	Nested            *bool         `json:"nested,omitempty"`
	IsolateTerminal   *bool         `json:"isolate_terminal,omitempty" v1:"own_session" doc:"accepted; it always holds"`
	EndsWithParent    *bool         `json:"ends_with_parent,omitempty" v1:"ends_with_node" doc:"accepted; it always holds"`
}

// CreatedFile is a file that exists only in the sandbox.
type CreatedFile struct {
	At   string `json:"at"`
	Text string `json:"text"`
}

// Network is false (the gate only), true (the host's network), or {"allow": hosts}.
type Network struct {
	Host  bool
	Allow []string // "example.com" or "*.example.org:443", reached through the gate
}

type allowList struct {
	Allow []string `json:"allow"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Network) UnmarshalJSON(raw []byte) error {
	if json.Unmarshal(raw, &n.Host) == nil {
		return nil
	}
	var list allowList
	if raw[0] != '{' {
		return errors.New(`write true, false or {"allow":["example.com"]}`)
	}
	err := decodeStrictly(raw, &list)
	n.Allow = list.Allow
	return err
}

// MarshalJSON implements json.Marshaler.
func (n Network) MarshalJSON() ([]byte, error) {
	if n.Host || len(n.Allow) == 0 {
		return json.Marshal(n.Host)
	}
	return json.Marshal(allowList{n.Allow})
}

func (s *Sandbox) check() error {
	if s == nil {
		return nil
	}
	for _, p := range []string{s.Proc, s.Dev, s.Tmp} {
		if p != "" && !strings.HasPrefix(p, "/") || strings.Contains(p, "$$") {
			return fmt.Errorf("sandbox: write proc, dev and tmp in full from /, with no variable, not as %q", p)
		}
	}
	paths := slices.Concat(s.ReadOnly, s.ReadWrite, []string{s.WorkspaceAt})
	for _, f := range s.CreatedFiles {
		if f.At == "" {
			return errors.New("sandbox.created_files: each needs at")
		}
		paths = append(paths, f.At)
	}
	for _, p := range paths {
		if p != "" && !strings.HasPrefix(p, "/") && !strings.HasPrefix(p, "$$") {
			return fmt.Errorf("sandbox: write the path %q in full, from / or from a variable", p)
		}
	}
	for _, host := range s.Network.Allow {
		if err := CheckHost(host); err != nil {
			return at("sandbox.network.allow", err)
		}
	}
	return nil
}

// CheckHost checks one entry of an allow-list.
func CheckHost(entry string) error {
	host := strings.TrimPrefix(entry, "*.")
	if u, err := url.Parse("//" + host); entry != "*" && (err != nil || u.Host != host || u.Hostname() == "" || strings.Contains(host, "*")) {
		return fmt.Errorf(`%q is no host; write one such as "example.com" or "*.example.org:443"`, entry)
	}
	return nil
}
