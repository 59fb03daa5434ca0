package systemd

import (
	"strings"
	"testing"
)

func TestOddWordsStayWords(t *testing.T) {
	text, err := Unit{Command: []string{"/opt/my $ocx/ocx", ";", "--root=/a \"b\"\\c\n%h é"}, Env: []string{"PATH=/50%"}, System: true, Account: "ocx"}.Text()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		`ExecStart=":/opt/my $ocx/ocx" ";" "--root=/a \"b\"\\c\x0a%%h \xc3\xa9"`, `Environment="PATH=/50%%"`, "User=ocx", "KillMode=process",
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("want the line %s in:\n%s", line, text)
		}
	}
	if _, err := (Unit{Command: []string{"/it's/ocx"}}).Text(); err == nil {
		t.Error("it took a program that systemd would not start")
	}
}
