package root

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Logins returns the credentials files that the root keeps for a role, such as "node", or for any with
// "*". Each project has a folder of them.
func (d Dir) Logins(role string) []string {
	files, _ := fs.Glob(os.DirFS(d.Credentials()), "*/"+role+".json") // It fails only for a bad pattern.
	for i, file := range files {
		files[i] = filepath.Join(d.Credentials(), file)
	}
	return files
}
