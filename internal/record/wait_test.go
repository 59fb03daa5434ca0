package record

import (
	"strconv"
	"testing"
)

// The last look at a run that is over leaves a topic that no news will wake.
func TestTopicsThatNeverWakeAreDropped(t *testing.T) {
	var w waits
	early := w.on("a run that is still open")
	for run := range 3 * maxTopics {
		w.on(strconv.Itoa(run))
	}
	if len(w.topics) > maxTopics {
		t.Errorf("it holds %d topics", len(w.topics))
	}
	select {
	case <-early:
	default:
		t.Error("a topic was dropped without waking its waiter, who would now miss all news")
	}
}
