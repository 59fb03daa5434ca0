package fossil

import "testing"

func TestAPolicyLosesOnlyWhatAdmitsCommittedScripts(t *testing.T) {
	for policy, want := range map[string]string{
		"": "default-src 'self' data:; script-src 'nonce-$nonce'; style-src 'self' 'unsafe-inline'; img-src * data:; worker-src 'self'",

		"default-src 'SELF' https://cdn.test;":                "default-src 'SELF' https://cdn.test; script-src https://cdn.test 'nonce-$nonce'; worker-src 'self'",
		"Script-Src * data: 'unsafe-inline'\n*.a.test/x.js":   "script-src *.a.test/x.js 'nonce-$nonce'; worker-src 'self'",
		"img-src *; script-src-elem 'self'; worker-src blob:": "img-src *; script-src-elem 'nonce-$nonce'; worker-src blob:; script-src 'nonce-$nonce'",
	} {
		got := withoutCommittedScripts(policy)
		if got != want {
			t.Errorf("%q became %q, want %q", policy, got, want)
		}
		if again := withoutCommittedScripts(got); again != got {
			t.Errorf("%q changed again, to %q", got, again)
		}
	}
}
