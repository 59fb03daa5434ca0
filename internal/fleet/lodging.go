package fleet

import (
	"context"

	"ocx/internal/protocol"
	"ocx/internal/record"
)

// Transcripts says where a harness keeps conversations outside OCX, and where a session's belong.
type Transcripts struct {
	Find   string `json:"find" doc:"a glob under a person's home; the file's name holds the conversation's id"`
	Into   string `json:"into" doc:"the folder, under the harness's conversation, in which it looks for the checkout's"`
	Cwd    string `json:"cwd" doc:"where it sees the checkout"`
	Memory string `json:"memory,omitempty" doc:"the folder beside a conversation in which it keeps a memory of its own"`
}

// Lodging is where a bot's memory and conversations lie on its node.
type Lodging struct {
	Owner protocol.CacheOwner `json:"owner"`
	Talks map[string]Talk     `json:"talks" doc:"by session"`
}

// Talk is where one session's conversation lies.
type Talk struct {
	Cache string `json:"cache"`
	Transcripts
}

// LodgingOf returns where the next runs of a bot's sessions will look.
func LodgingOf(ctx context.Context, r *record.Record, b Bot) (Lodging, error) {
	l := Lodging{Talks: map[string]Talk{}}
	node, err := nodeOf(ctx, r, b)
	if err != nil {
		return l, err
	}
	for _, name := range b.SessionNames() {
		s, _ := b.Session(name) // It is among the names.
		h, err := HarnessOf(ctx, r, s.Harness)
		if err != nil {
			return l, err
		}
		l.Talks[name] = Talk{talkCache(name, s.Conversation), h.Transcripts}
	}
	l.Owner, err = r.BotCacheOwner(ctx, node, b.Name)
	return l, err
}
