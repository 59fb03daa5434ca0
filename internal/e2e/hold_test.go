//go:build long

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestAHeldPollIsAnsweredOnlyWhileItsLoginIsANode(t *testing.T) {
	t.Parallel()
	for letters, want := range map[string]tool.Kind{"goN": "", "go": tool.Refused} {
		t.Run(letters, func(t *testing.T) {
			t.Parallel()
			p := ocxtest.Up(t)
			p.AddUser("far", "goN")
			far, err := client.New(client.Credentials{Server: p.URL, Login: "far", Password: fossiltest.Password("far")})
			ocxtest.Must(t, err)
			p.Do("environment", "--node", "far")
			attempt := protocol.Attempt{Run: p.Send(p.Shell("cat", "process.session=true"), "--node", "far"), Clone: "machine"}
			_, err = far.Claim(t.Context(), protocol.Claim{Attempt: attempt, ID: "one"})
			ocxtest.Must(t, err)
			request, err := json.Marshal(protocol.FeedRequest{Attempt: attempt})
			ocxtest.Must(t, err)

			// The response begins with the first beat.
			held, err := far.Do(t.Context(), http.MethodPost, protocol.ToolPath+"/"+client.NodeRoute("feed"), "application/json", strings.NewReader(string(request)))
			ocxtest.Must(t, err)
			defer held.Body.Close()
			ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "far", letters))
			p.Do("post", attempt.Run, "at last")

			var feed protocol.Feed
			answer, err := far.ReadAnswer(held, &feed)
			ocxtest.Must(t, err)
			if given := strings.Contains(fmt.Sprint(feed), "at last"); answer.Kind != want || given != (want == "") {
				t.Errorf("the answer is %+v, with %+v", answer, feed)
			}
		})
	}
}
