package fleet

import "testing"

func TestASourcesRepositoryCannotPassForAFlag(t *testing.T) {
	for repo, fit := range map[string]bool{"https://x.example/a-b": true, "": true, "--server=https://x.example": false} {
		if err := (Source{Repo: repo, Files: map[string]string{"a/" + SkillFile: "Work."}}).Check(); fit != (err == nil) {
			t.Errorf("%q: %v", repo, err)
		}
	}
}
