package gate

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
)

// maxWebDomains is the most that OpenAI takes in a filter.
const maxWebDomains = 100

// isWebTool reports whether a tool of that type has the provider search or fetch the web.
func isWebTool(kind string) bool {
	kind = strings.ToLower(kind)
	return strings.Contains(kind, "web_search") || strings.Contains(kind, "web_fetch") || kind == "x_search"
}

// narrowWebTool returns a provider's web tool with a filter of the allowed domains. It returns nil
// if none is allowed, or if that type of tool takes no filter.
func (l allowList) narrowWebTool(kind string, fields map[string]json.RawMessage) ([]byte, error) {
	var asked struct {
		Allowed []string `json:"allowed_domains"`
	}
	var blocked []string
	// A filter that cannot be read is replaced like one that is missing.
	_ = json.Unmarshal(fields["filters"], &asked)
	_ = json.Unmarshal(fields["allowed_domains"], &asked.Allowed)
	_ = json.Unmarshal(fields["blocked_domains"], &blocked)
	domains := l.webDomains(asked.Allowed, blocked)
	if len(domains) == 0 {
		return nil, nil
	}
	narrowed := map[string]any{}
	for key, value := range fields {
		narrowed[key] = value
	}
	name, date, _ := strings.Cut(kind, "_20")
	switch {
	case (name == "web_search" || name == "web_fetch") && len(date) == len("250305"): // Anthropic's, such as web_search_20250305
		delete(narrowed, "blocked_domains") // It takes only one of the two lists.
		narrowed["allowed_domains"] = domains
	case name == "web_search": // OpenAI's
		narrowed["filters"] = map[string]any{"allowed_domains": domains}
		narrowed["external_web_access"] = false // The filter is promised for results, not for the pages that it opens.
	default:
		return nil, nil
	}
	return json.Marshal(narrowed)
}

// webDomains returns the domains that the list allows, within those asked for, if any, and apart from those blocked.
// A provider takes a domain to include the names below it.
func (l allowList) webDomains(asked, blocked []string) []string {
	var listed []string
	for _, d := range slices.Concat(l.exact, l.below) {
		_, notAddress := netip.ParseAddr(d.host)
		if notAddress != nil && strings.Contains(d.host, ".") && (d.port == 0 || d.isWeb()) {
			listed = append(listed, d.host)
		}
	}
	var domains []string
	for _, host := range listed {
		if len(asked) == 0 || withinAny(host, asked) {
			domains = append(domains, host)
		}
	}
	for _, domain := range asked {
		host, _, _ := strings.Cut(domain, "/")
		if isHostName(host) && l.reach(destination{host, 443}) != denied {
			domains = append(domains, domain)
		}
	}
	domains = slices.DeleteFunc(domains, func(domain string) bool { return withinAny(domain, blocked) })
	slices.Sort(domains)
	domains = slices.Compact(domains)
	return domains[:min(len(domains), maxWebDomains)]
}

func withinAny(host string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) })
}
