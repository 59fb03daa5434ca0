package protocol

import "testing"

func TestRoughly(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0", 999: "999", 1536: "1.5K", 1000<<10 - 1: "0.977M", 20 << 30: "20G"} {
		if got := Roughly(bytes); got != want {
			t.Errorf("Roughly(%d) = %s, want %s", bytes, got, want)
		}
	}
}
