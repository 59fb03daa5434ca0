package tool_test

import (
	"net/url"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ocx/internal/fuzztest"
	"ocx/internal/tool"
)

// FuzzParse checks that words are refused as invalid, or reach the tool unchanged by way of JSON.
func FuzzParse(f *testing.F) {
	f.Add("text=a%0D%0Ab&pattern=%3C%22&with=a&with=&max-age=7&wait=true&node=n&verdict=PASS&dry_run=false")
	f.Add("text=%FF&pattern=p&max_age=1e99")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, query string) {
		words, _ := url.ParseQuery(query)
		args, err := send.Parse(words)
		if err != nil {
			if tool.KindOf(err) != tool.Invalid {
				t.Errorf("%q error: %v", tool.KindOf(err), err)
			}
			return
		}
		body, err := args.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		sent, err := send.Decode(body)
		if err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		args.DryRun = false // It travels apart.
		if diff := cmp.Diff(received(t, args), received(t, sent), cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	}))
}
