package client_test

import (
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/client"
	"ocx/internal/root"
)

func TestCredentialsRefuseAKeyGivenTwice(t *testing.T) {
	path := filepath.Join(t.TempDir(), "login.json")
	for _, rest := range []string{`"password":"hunter2"`, `"Password":"hunter2"`, `"hunter2":"", "hunter2":""`} {
		if err := root.WriteFile(path, []byte(`{"login":"ann","password":"hunter2",`+"\r\n"+rest+"}")); err != nil {
			t.Fatal(err)
		}
		_, err := client.ReadCredentials(path)
		if err == nil || !strings.Contains(err.Error(), "twice, in line 2") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v", rest, err)
		}
	}
}
