package fossiltest

import "testing"

func TestACommitThatMeetsAnotherWriteIsMadeAgain(t *testing.T) {
	t.Parallel()
	repo := New(t)
	work := Checkout(t, repo)
	tries := work.InterruptCommit()
	hash := work.Commit(map[string]string{"a": "a"})

	tip, err := repo.Checkin(t.Context(), "trunk")
	check(t, err)
	if tip != hash || tries() != 2 {
		t.Errorf("trunk is %s after %d tries, want %s after 2", tip, tries(), hash)
	}
}
