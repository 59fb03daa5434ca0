package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// A model's provider reaches the network for its caller: it calls MCP servers, fetches images and
// documents by URL, and has tools that search and fetch the web. This file holds a request to the
// run's allow-list. It changes no byte but those of a list of tools, since providers cache by prefix.

// maxNesting bounds how deep a request is read. Schemas and tools' arguments, which may be deeper, are passed over.
const maxNesting = 24

var (
	errUnreadable = errors.New("the body of a model call must be plain JSON, so that it can be checked against the allow-list")
	errBackground = errors.New("a background response is billed later, and could not be counted; stream it instead")
	errNoWeb      = errors.New("the provider's web search and fetch reach only the hosts on this run's allow-list, and none of those fits. " +
		"An admin can allow one with: ocx environment --allow HOST")
)

// checkedBody returns the body to send to a metered service, or says why the call is refused.
func (g *Gate) checkedBody(s protocol.Service, inference bool, body []byte) ([]byte, error) {
	if json.Valid(body) {
		// A pattern that lists its paths may have listed the one that fetches a background response.
		return requestCheck{gate: g, background: len(s.Paths) > 0}.checked(body, 0)
	}
	if inference && len(body) > 0 {
		return nil, errUnreadable
	}
	return body, nil
}

// A requestCheck is one reading of a request's JSON. It goes by tokens, and so sees every member,
// whichever of two with the same name the provider would take.
type requestCheck struct {
	gate       *Gate
	background bool // whether the run may ask for a background response

	json    []byte
	decoder *json.Decoder
	out     []byte // the changed form of json[:copied]
	copied  int
}

// checked returns what to send in place of a valid JSON value that lies depth deep in the request.
func (c requestCheck) checked(value []byte, depth int) ([]byte, error) {
	c = requestCheck{gate: c.gate, background: c.background, json: value, decoder: json.NewDecoder(bytes.NewReader(value))}
	c.decoder.UseNumber()
	if err := c.readValue("", "", depth); err != nil {
		return nil, err
	}
	if c.copied == 0 {
		return value, nil
	}
	return append(c.out, value[c.copied:]...), nil
}

// readValue reads the value of the member key, of the object that is the member parent. An array's
// elements are read as the array is.
func (c *requestCheck) readValue(parent, key string, depth int) error {
	if depth > maxNesting {
		return errors.New("the request is nested too deeply to be checked against the allow-list")
	}
	token, err := c.decoder.Token()
	if err != nil {
		return err
	}
	if token != json.Delim('{') && token != json.Delim('[') {
		return c.checkScalar(parent, key, token, depth)
	}
	for c.decoder.More() {
		if token == json.Delim('[') {
			err = c.readValue(parent, key, depth+1)
		} else {
			err = c.readMember(key, depth+1)
		}
		if err != nil {
			return err
		}
	}
	_, err = c.decoder.Token()
	return err
}

func (c *requestCheck) readMember(parent string, depth int) error {
	key, err := readKey(c.decoder)
	if err != nil {
		return err
	}
	switch opening := c.nextByte(); {
	case opening == '[' && key == "tools":
		return c.readTools(depth)
	case opening == '{' && isCallersOwn(key):
		return c.decoder.Decode(new(json.RawMessage))
	case opening == '{' && key == "web_search_options" && !c.gate.reachesAnyHost():
		return errNoWeb // It has no list of domains to narrow.
	}
	return c.readValue(parent, key, depth)
}

// readKey returns a member's name in lower case, since some servers take it in any.
func readKey(decoder *json.Decoder) (string, error) {
	token, err := decoder.Token()
	name, _ := token.(string)
	return strings.ToLower(strings.ToUpper(name)), err
}

// nextByte returns the first byte of the value that comes next.
func (c *requestCheck) nextByte() byte {
	return bytes.TrimLeft(c.json[c.decoder.InputOffset():], ":, \t\r\n")[0]
}

// isCallersOwn reports whether an object under that key is the caller's data, which the provider does not act on.
func isCallersOwn(key string) bool {
	return slices.Contains([]string{"input", "arguments", "input_schema", "input_examples", "output_schema", "parameters", "schema", "format", "metadata"}, key)
}

func (c *requestCheck) checkScalar(parent, key string, token json.Token, depth int) error {
	if depth == 1 && key == "background" && token != nil && token != false && !c.background {
		return errBackground
	}
	text, isText := token.(string)
	switch {
	case !isText || c.gate.reachesAnyHost():
		return nil
	case strings.HasSuffix(key, "_url"), key == "file_data" && strings.Contains(text, "://"),
		key == "url" && (parent == "mcp_servers" || parent == "source" || strings.HasSuffix(parent, "_url")):
		return c.gate.checkProviderURL(text)
	case parent == "network_policy" && key == "allowed_domains": // of a container that the provider hosts
		return c.gate.checkProviderURL("https://" + text)
	case key == "connector_id":
		return errors.New("the provider's connectors reach hosts that are not on this run's allow-list")
	case depth == 1 && key == "model" && (strings.Contains(text, "-search") || strings.Contains(text, ":online")):
		return errNoWeb // Such a model searches unasked.
	}
	return nil
}

// readTools reads a list of tools. An agent offers a web tool in every call, unasked, so one that
// can reach no host is left out, and the call goes on without it.
func (c *requestCheck) readTools(depth int) error {
	var list json.RawMessage
	if err := c.decoder.Decode(&list); err != nil {
		return err
	}
	var tools []json.RawMessage
	if err := json.Unmarshal(list, &tools); err != nil {
		return err
	}
	var kept [][]byte
	changed := false
	for _, offered := range tools {
		allowed, err := c.checkedTool(offered, depth+1)
		if err != nil {
			return err
		}
		changed = changed || !bytes.Equal(allowed, offered)
		if allowed != nil {
			kept = append(kept, allowed)
		}
	}
	if !changed {
		return nil
	}
	if len(kept) == 0 {
		return errNoWeb // The call was made only to search, and the model would make up its results.
	}
	end := int(c.decoder.InputOffset())
	c.out = fmt.Appendf(c.out, "%s[%s]", c.json[c.copied:end-len(list)], bytes.Join(kept, []byte(",")))
	c.copied = end
	return nil
}

// checkedTool returns what to offer in place of a tool, or nil to leave it out.
func (c *requestCheck) checkedTool(offered []byte, depth int) ([]byte, error) {
	if offered[0] != '{' || c.gate.reachesAnyHost() {
		return offered, nil
	}
	fields, err := readFields(offered)
	if err != nil {
		return nil, err
	}
	var kind string
	_ = json.Unmarshal(fields["type"], &kind) // A tool with no type is the caller's own.
	if isWebTool(kind) {
		return c.gate.allowed.narrowWebTool(kind, fields)
	}
	return c.checked(offered, depth)
}

// readFields returns the members of an object. It refuses one that two readers could read differently.
func readFields(object []byte) (map[string]json.RawMessage, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	fields := map[string]json.RawMessage{}
	for decoder.More() {
		key, err := readKey(decoder)
		if err != nil {
			return nil, err
		}
		if fields[key] != nil {
			return nil, fmt.Errorf("a tool has the key %.40q twice", key)
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		fields[key] = value
	}
	return fields, nil
}

// reachesAnyHost reports whether the run could itself reach whatever a provider can.
func (g *Gate) reachesAnyHost() bool { return g.config.HostNetwork || g.allowed.everything }

// checkProviderURL says why the provider may not be asked to call an address.
func (g *Gate) checkProviderURL(address string) error {
	if strings.HasPrefix(address, "data:") {
		return nil
	}
	errMalformed := fmt.Errorf("the provider may be given only a plain http or https URL of an allowed host, not %.80q", address)
	u, err := url.Parse(address)
	// Parsers disagree on where the host begins after a user's name.
	if err != nil || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return errMalformed
	}
	port := 443
	if u.Scheme == "http" {
		port = 80
	}
	d, ok := parseDestination(u.Host, port)
	if !ok {
		return errMalformed
	}
	if g.allowed.reach(d) != denied {
		return nil
	}
	// OCX never suggests opening the node's loopback, and the list of denied hosts is shown to people.
	if protocol.IsLoopback(d.String()) || g.spellsSecret(d.entry()) {
		return fmt.Errorf("the provider may not call %s for this run", d.entry())
	}
	g.noteDenied(d.entry())
	return fmt.Errorf("the provider may not call %s for this run. An admin can allow it with: ocx environment --allow %s", d.entry(), tool.Quote(d.entry()))
}
