package client_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/root"
	"ocx/internal/store"
	"ocx/internal/tool"
)

func save(t *testing.T, path string, credentials client.Credentials) string {
	t.Helper()
	if err := credentials.Save(path); err != nil {
		t.Fatal(err)
	}
	return path
}

// emptyHome leaves nothing in the environment that names a server.
func emptyHome(t *testing.T) root.Dir {
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "FOSSIL_HOME": home, "USER": "tester", "OCX_ROOT": home, "OCX_SERVER": "", "OCX_CREDENTIALS": "",
	} {
		t.Setenv(name, value)
	}
	return root.Dir(home)
}

func wantFound(t *testing.T, hints client.Hints, want client.Credentials) {
	t.Helper()
	c, err := client.Find(t.Context(), hints)
	if err != nil {
		t.Errorf("%+v: %v", hints, err)
	} else if got := c.Credentials(); got != want {
		t.Errorf("%+v: found %#v, want %#v", hints, got, want)
	}
}

func TestReadCredentials(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my login.json")
	read := func(content string) (client.Credentials, error) {
		if err := root.WriteFile(path, []byte(content)); err != nil {
			t.Fatal(err)
		}
		return client.ReadCredentials(path)
	}
	for content, want := range map[string]string{
		`{"version":2,"login":{}}`: "upgrade OCX",
		`{"login":"ann"}`:          "lacks a login or a password",
		`login=ann`:                "not a JSON object",
	} {
		_, err := read(content)
		wantStop(t, err, tool.Setup, want)
	}

	got, err := read("\uFEFF{\r\n\"server\":\"s\",\"login\":\"l\",\"password\":\"p\"\r\n}\r\n")
	if want := (client.Credentials{Server: "s", Login: "l", Password: "p"}); got != want {
		t.Errorf("got %#v, %v", got, err)
	}

	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	_, err = client.ReadCredentials(path)
	wantStop(t, err, tool.Setup, "chmod 600 '"+path+"'")

	if err := syscall.Mkfifo(path+".fifo", 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = client.ReadCredentials(path + ".fifo")
	wantStop(t, err, tool.Setup, "not a credentials file")
}

func TestFindByFlagsAndEnvironment(t *testing.T) {
	home := emptyHome(t)
	_, err := client.Find(t.Context(), client.Hints{Dir: string(home)})
	wantStop(t, err, tool.Setup, "/ ocx up")

	const a, b, other = "https://a.invalid", "https://b.invalid", "https://other.invalid"
	ann := client.Credentials{Server: a, Login: "ann", Password: "1"}
	bob := client.Credentials{Server: b, Login: "bob", Password: "2"}
	bobElsewhere := client.Credentials{Server: other, Login: "bob", Password: "2"}
	save(t, home.Login(), ann)
	bobs := save(t, filepath.Join(string(home), "bob.json"), bob)

	for _, test := range []struct {
		flagServer, flagFile, envServer, envFile string
		want                                     client.Credentials
	}{
		{want: ann},
		{envServer: "https://A.invalid:443/", want: ann},
		{envServer: other, want: client.Credentials{Server: other}},
		{envServer: a + "/project", want: client.Credentials{Server: a + "/project"}},
		{envFile: bobs, want: bob},
		{envServer: other, envFile: bobs, want: bobElsewhere},
		{flagServer: other, flagFile: bobs, want: bobElsewhere},
		{flagFile: bobs, envServer: other, want: bob},
		{flagServer: other, envServer: b, envFile: bobs, want: client.Credentials{Server: other}},
		{flagServer: b, envFile: bobs, want: bob},
		{flagServer: a, envFile: bobs, want: ann},
	} {
		t.Setenv("OCX_SERVER", test.envServer)
		t.Setenv("OCX_CREDENTIALS", test.envFile)
		wantFound(t, client.Hints{Server: test.flagServer, Credentials: test.flagFile}, test.want)
	}
}

func TestFindByCheckout(t *testing.T) {
	home := emptyHome(t)
	checkout, config := t.TempDir(), fossiltest.NewDir(t)
	config.Write("sqlite3/sqliterc", ".headers on\n.mode box\nPRAGMA busy_timeout = 30000;\n")
	t.Setenv("XDG_CONFIG_HOME", config.Path)
	fossil := func(args ...string) {
		t.Helper()
		cmd := exec.Command("fossil", args...)
		cmd.Dir = checkout
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("fossil %v: %v\n%s", args, err, output)
		}
	}
	repository := filepath.Join(string(home), "r.fossil")
	fossil("init", repository)
	fossil("open", repository)
	hints := client.Hints{Dir: filepath.Join(checkout, "deep", "inside")}

	fallback := client.Credentials{Server: "https://a.invalid", Login: "admin", Password: "1"}
	save(t, home.Login(), fallback)
	wantFound(t, hints, fallback)

	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	project := server.URL + "/project"
	fossil("remote", project)
	wantFound(t, hints, client.Credentials{Server: project})

	// Longer than the key that obscures it.
	const password = "correct horse battery staple é"
	obscured, err := exec.Command("fossil", "test-obscure", password).Output()
	if err != nil {
		t.Fatal(err)
	}
	_, stored, _ := strings.Cut(string(obscured), " -> ")
	fossil("remote", strings.Replace(project, "//", "//ann%40home:unsaved@", 1))
	fossil("sql", "REPLACE INTO config(name, value, mtime) VALUES('last-sync-pw', '"+strings.Fields(stored)[0]+"', 0)")
	save(t, filepath.Join(home.Credentials(), "node.json"), client.Credentials{Server: project, Login: "node", Password: "2"})
	wantFound(t, hints, client.Credentials{Server: project, Login: "ann@home", Password: password})

	saved := client.Credentials{Server: project, Login: "ann@home", Password: "newer"}
	save(t, filepath.Join(home.Credentials(), "ann.json"), saved)
	wantFound(t, hints, saved)

	fossil("sql", "UPDATE config SET value='ssh://ann@a.invalid/r.fossil' WHERE name='last-sync-url'")
	_, err = client.Find(t.Context(), hints)
	wantStop(t, err, tool.Setup, "over ssh")
}

func TestFindInACheckoutThatIsBeingWritten(t *testing.T) {
	emptyHome(t)
	work := fossiltest.Checkout(t, fossiltest.New(t))
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	work.Run("remote", server.URL+"/project")
	db, err := store.Pool(filepath.Join(work.Path, ".fslckout"), "mode=rw&_txlock=exclusive", 1)
	if err != nil {
		t.Fatal(err)
	}
	var writer sync.WaitGroup
	writer.Go(func() {
		defer db.Close()
		for ; t.Context().Err() == nil; time.Sleep(3 * time.Millisecond) {
			if tx, err := db.Begin(); err == nil {
				time.Sleep(time.Millisecond)
				_ = tx.Rollback() // Only the lock was wanted.
			}
		}
	})
	t.Cleanup(writer.Wait)
	for range 30 {
		wantFound(t, client.Hints{Dir: work.Path}, client.Credentials{Server: server.URL + "/project"})
	}
}
