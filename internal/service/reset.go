package service

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// statedReset returns the time before which a provider says not to call again, or the zero time.
func statedReset(status int, header http.Header, body []byte, now time.Time) time.Time {
	if reset := retryAfter(header, now); reset.After(now) {
		return reset
	}
	// Every response tells of the rate limits, so they explain only a refusal for their sake.
	if reset := limitsReset(header, now); status == http.StatusTooManyRequests && reset.After(now) {
		return reset
	}
	return resetInWords(body, now)
}

func retryAfter(header http.Header, now time.Time) time.Time {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return now.Add(wait)
	}
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return now.Add(wait)
	}
	date, _ := http.ParseTime(header.Get("Retry-After")) // What cannot be read states no time.
	return date
}

// limitsReset returns when the last of the limits that are used up is renewed.
func limitsReset(header http.Header, now time.Time) time.Time {
	var latest time.Time
	note := func(reset time.Time) {
		if reset.After(latest) {
			latest = reset
		}
	}
	const subscription = "Anthropic-Ratelimit-Unified"
	if seconds, err := strconv.ParseInt(header.Get(subscription+"-Reset"), 10, 36); err == nil && header.Get(subscription+"-Status") == "rejected" {
		note(time.Unix(seconds, 0))
	}
	for _, limit := range []string{"Requests", "Tokens", "Input-Tokens", "Output-Tokens"} {
		anthropic := "Anthropic-Ratelimit-" + limit
		if reset, err := time.Parse(time.RFC3339, header.Get(anthropic+"-Reset")); err == nil && header.Get(anthropic+"-Remaining") == "0" {
			note(reset)
		}
		if wait, err := time.ParseDuration(header.Get("X-Ratelimit-Reset-" + limit)); err == nil && header.Get("X-Ratelimit-Remaining-"+limit) == "0" {
			note(now.Add(wait))
		}
	}
	return latest
}

// resetInWords finds a reset that only the body of an error states.
func resetInWords(body []byte, now time.Time) time.Time {
	said := strings.ToLower(string(body))
	if found := regexp.MustCompile(`try again in ((?:[0-9.]+(?:ms|s|m|h))+)`).FindStringSubmatch(said); found != nil {
		if wait, err := time.ParseDuration(found[1]); err == nil {
			return now.Add(wait)
		}
	}
	if found := regexp.MustCompile(`regain access on (\S+ at \S+) utc`).FindStringSubmatch(said); found != nil {
		if reset, err := time.Parse("2006-01-02 at 15:04", found[1]); err == nil && reset.After(now) {
			return reset
		}
	}
	return time.Time{}
}
