package sandbox

import (
	"bufio"
	"debug/elf"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ocx/internal/sandbox/system"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// Programs finds each name on the search path, or takes it as it is if it is
// absolute. It returns the read-only binds that the programs need beyond the
// system folders, and the folders to put at the front of the box's PATH.
//
// It reads files and runs none. It follows links, #! lines, the libraries on an
// ELF file's own search path, and the dependencies of an npm package, and it
// knows the layout of toolchains and their version managers. It never binds a
// home folder, nor one where settings and credentials lie beside programs.
func Programs(names []string, path string) (binds []Bind, dirs []string, err error) {
	f := &finder{
		search: slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) }),
		binds:  map[string]Bind{},
		seen:   map[string]bool{},
	}
	for _, name := range names {
		if err := f.command(name); err != nil {
			return nil, nil, err
		}
	}
	covered := system.Folders()
	for _, source := range slices.Sorted(maps.Keys(f.binds)) { // a folder sorts before what is in it
		if !slices.ContainsFunc(covered, func(dir string) bool { return within(dir, source) }) {
			covered, binds = append(covered, source), append(binds, f.binds[source])
		}
	}
	// In the host's order, a name means the same inside as outside.
	slices.SortStableFunc(f.dirs, func(a, b string) int { return slices.Index(f.search, a) - slices.Index(f.search, b) })
	return binds, f.dirs, nil
}

type finder struct {
	search []string
	binds  map[string]Bind // by source
	dirs   []string
	seen   map[string]bool // files and folders already looked into
}

// first reports whether path is new to the finder.
func (f *finder) first(path string) bool {
	defer func() { f.seen[path] = true }()
	return !f.seen[path]
}

// command adds the program that a shell would run for name.
func (f *finder) command(name string) error {
	candidates := []string{name}
	if !filepath.IsAbs(name) {
		if strings.Contains(name, "/") {
			return fmt.Errorf("the program %q must be a bare name or an absolute path", name)
		}
		candidates = nil
		for _, dir := range f.search {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	i := slices.IndexFunc(candidates, isProgram)
	if i < 0 {
		return fmt.Errorf("the program %q is not on this host's PATH (%s): install it, or add its folder to the PATH",
			name, strings.Join(f.search, ":"))
	}
	path := behindRustup(candidates[i])
	if dir := filepath.Dir(path); !slices.Contains(f.dirs, dir) {
		f.dirs = append(f.dirs, dir)
	}
	return f.program(path)
}

// program adds an executable file and all that it needs.
func (f *finder) program(path string) error {
	file, links, err := f.add(path)
	if err != nil {
		return err
	}
	// A virtual environment's python is a link that leads out of it.
	for _, hop := range append(links, file) {
		if err := f.installation(filepath.Dir(hop)); err != nil {
			return err
		}
	}
	if !f.first(file) {
		return nil
	}
	if root := packageRoot(file); root != "" {
		f.nodePackage(root)
	}
	words := shebang(file)
	if len(words) == 0 {
		f.libraries(file, nil)
		return nil
	}
	err = f.program(words[0])
	if err == nil && filepath.Base(words[0]) == "env" {
		isName := func(word string) bool { return !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") }
		if i := slices.IndexFunc(words[1:], isName); i >= 0 {
			err = f.command(words[1+i])
		}
	}
	if err != nil {
		return fmt.Errorf("%s needs its interpreter: %w", path, err)
	}
	return nil
}

// add binds what path leads to, and copies each link on the way. It returns both.
func (f *finder) add(path string) (end string, links []string, err error) {
	if _, err := os.Stat(path); err != nil {
		return "", nil, err
	}
	end = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(end, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			end = next
			continue
		}
		if links = append(links, next); len(links) > maxLinks {
			return "", nil, fmt.Errorf("%s: %w", path, unix.ELOOP)
		}
		if filepath.IsAbs(target) {
			end = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	if isPersonal(end) {
		return "", nil, fmt.Errorf("%s leads to %s, which may hold credentials", path, end)
	}
	for _, link := range links {
		f.binds[link] = Bind{Source: link, ReadOnly: true, Link: true}
	}
	f.binds[end] = Bind{Source: end, ReadOnly: true}
	return end, links, nil
}

// offer is add for what a program may well do without. It returns where path
// leads, or nothing if that is missing or personal.
func (f *finder) offer(path string) string {
	end, _, _ := f.add(path)
	return end
}

// shebang returns the words of a script's #! line, or nil.
func shebang(path string) []string {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n') // as much as Linux reads
	if rest, ok := strings.CutPrefix(line, "#!"); ok && filepath.IsAbs(strings.TrimSpace(rest)) {
		return strings.Fields(rest)
	}
	return nil
}

// libraries adds an ELF file's loader, and the libraries that it finds through
// its own search path or one that it inherits.
func (f *finder) libraries(path string, inherited []string) {
	file, err := elf.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
			f.offer(strings.TrimRight(string(loader), "\x00"))
		}
	}
	// A file that is damaged here fails when it is run, with the loader's message.
	runpath, _ := file.DynString(elf.DT_RUNPATH)
	rpath, _ := file.DynString(elf.DT_RPATH)
	needed, _ := file.DynString(elf.DT_NEEDED)
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(path), "${ORIGIN}", filepath.Dir(path))
	search := append(filepath.SplitList(origin.Replace(strings.Join(append(runpath, rpath...), ":"))), inherited...)
	for _, name := range needed {
		for _, dir := range search {
			if candidate := dir + "/" + name; filepath.IsAbs(dir) && isFile(candidate) {
				if library := f.offer(candidate); f.first(library) {
					f.libraries(library, search)
				}
				break
			}
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isProgram(path string) bool { return isFile(path) && unix.Access(path, unix.X_OK) == nil }

// within reports whether the clean path is dir or lies under it.
func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
