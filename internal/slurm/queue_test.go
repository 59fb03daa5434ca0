package slurm

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestLooksAreSharedAndGrowRare(t *testing.T) {
	t.Setenv("PATH", "") // A look that fails is paced like any other.
	synctest.Test(t, func(t *testing.T) {
		var q Queue
		var pauses []int
		look := func() {
			began := time.Now()
			if q.plan() != q.plan() { //nolint:staticcheck // Each call could plan another.
				t.Error("two who wait got a look each")
			}
			if _, err := q.Next(t.Context(), "job"); err == nil {
				t.Error("a look without squeue said that the job is gone")
			}
			pauses = append(pauses, int(time.Since(began).Seconds()))
		}
		if _, err := q.Next(t.Context(), "job"); err == nil {
			t.Fatal("there should be no squeue")
		}
		for range 7 {
			look()
		}
		time.AfterFunc(3*time.Second, q.Hurry)
		look()
		q.Hurry()
		look()
		if diff := cmp.Diff([]int{1, 2, 4, 8, 16, 30, 30, 3, 1}, pauses); diff != "" {
			t.Error(diff)
		}
		last := q.last
		if time.Sleep(time.Hour); q.last != last {
			t.Error("it looked while nobody waited")
		}
	})
}

func TestLimitsRoundUpAndWinOverOptions(t *testing.T) {
	args := strings.Join(Request{Log: "/100%/log", Options: []string{"--time=5"}, Memory: 1<<20 + 1, Time: 61 * time.Second}.args(), " ")
	if !strings.HasPrefix(args, "--time=5 ") || !strings.HasSuffix(args, "--output=/100%%/log --mem=2M --time=2") {
		t.Error(args)
	}
}
