package live

import (
	"strconv"
	"testing"

	"ocx/internal/authority"
	"ocx/internal/tool"
)

func TestViewsOfARunAreBounded(t *testing.T) {
	h, ann := New(nil, nil), &viewer{sender: authority.Sender{Login: "ann"}}
	var leave func()
	for i := range maxViews {
		var err error
		if leave, err = h.seat(ann); err != nil {
			t.Fatalf("view %d: %v", i, err)
		}
	}
	if _, err := h.seat(ann); tool.KindOf(err) != tool.Conflict {
		t.Fatalf("one more: %v", err)
	}
	if _, err := h.seat(&viewer{sender: authority.Sender{Login: "bob"}}); err != nil {
		t.Errorf("another login's: %v", err)
	}
	leave()
	if _, err := h.seat(ann); err != nil {
		t.Errorf("after one has left: %v", err)
	}
}

func TestStreamsAreBounded(t *testing.T) {
	h := New(nil, nil)
	var leave func()
	for i := range maxStreams {
		login := strconv.Itoa(i / maxOwnStreams)
		var err error
		if leave, err = h.count(login); err != nil {
			t.Fatalf("stream %d: %v", i, err)
		}
		if (i+1)%maxOwnStreams == 0 {
			if _, err := h.count(login); tool.KindOf(err) != tool.Unavailable {
				t.Fatalf("one more of login %s: %v", login, err)
			}
		}
	}
	if _, err := h.count("another"); tool.KindOf(err) != tool.Unavailable {
		t.Fatalf("one more in all: %v", err)
	}
	leave()
	if _, err := h.count("another"); err != nil {
		t.Errorf("after one has left: %v", err)
	}
}
