package orca

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
)

// Limits on what is brought of a bot's past.
const (
	maxTranscript = 256 << 20
	maxMemory     = 16 << 20
)

// A book lists a bot's sessions, each with the id of the conversation that it is in.
type book struct {
	Sessions named[struct{ Session string }] `yaml:"sessions"`
}

// Past is what a bot has learnt and said: the files of each cache, by the cache's name.
type Past struct {
	Caches  map[string]map[string][]byte
	LeftOut []string
}

// ReadPast reads a bot's memory from its home in the fleet's folder, and its conversations from where
// their harnesses keep them, under a person's home.
func ReadPast(folder, home string, personal fs.FS, talks map[string]fleet.Talk) (Past, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return Past{}, err
	}
	defer root.Close()
	r, past, memory := &reader{files: root.FS()}, Past{Caches: map[string]map[string][]byte{}}, map[string][]byte{}
	r.remember(r.files, home+"/memory", memory)
	r.remember(r.files, home+"/MEMORY.md", memory)
	var b book
	r.decode(home+"/sessions.yaml", &b)
	for _, name := range slices.Sorted(maps.Keys(b.Sessions)) {
		talk, id := talks[strings.ToLower(name)], b.Sessions[name].Session
		if id == "" {
			continue
		}
		file, data, err := transcript(personal, talk, id)
		if err != nil {
			r.LeaveOut("%s: the conversation of %s, since %v", home, name, err)
			continue
		}
		past.Caches[talk.Cache] = map[string][]byte{path.Join(talk.Into, path.Base(file)): data}
		if talk.Memory != "" {
			r.remember(personal, path.Join(path.Dir(file), talk.Memory), memory)
		}
	}
	if len(memory) > 0 {
		past.Caches[fleet.MemoryCache] = memory
	}
	past.LeftOut = r.LeftOut
	return past, errors.Join(r.faults...)
}

// transcript finds a conversation, and returns it as if it had been held in a session's checkout.
func transcript(personal fs.FS, talk fleet.Talk, id string) (file string, data []byte, err error) {
	if talk.Find == "" {
		return "", nil, errors.New("the bot has no such session, or its harness does not say where conversations lie")
	}
	files, err := fs.Glob(personal, talk.Find)
	i := slices.IndexFunc(files, func(file string) bool { return strings.HasSuffix(strings.TrimSuffix(file, path.Ext(file)), id) })
	if i < 0 {
		return "", nil, cmp.Or(err, fmt.Errorf("no file ~/%s has the id %.64s", talk.Find, id))
	}
	if data, err = readPlain(personal, files[i], maxTranscript); err != nil {
		return "", nil, err
	}
	cwd := regexp.MustCompile(`"cwd":\s*"(?:[^"\\]|\\.)*"`)
	return files[i], cwd.ReplaceAllLiteral(data, []byte(`"cwd":`+strconv.Quote(talk.Cwd))), nil
}

// remember adds a file, or the files of a folder, to a memory. Neither need exist.
func (r *reader) remember(files fs.FS, top string, memory map[string][]byte) {
	r.fail(fs.WalkDir(files, top, func(file string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || err == nil && entry.IsDir() {
			return nil
		}
		room, name := maxMemory, cmp.Or(strings.TrimPrefix(strings.TrimPrefix(file, top), "/"), path.Base(file))
		for _, data := range memory {
			room -= len(data)
		}
		data, readErr := readPlain(files, file, room)
		switch had, twice := memory[name]; {
		case err != nil || readErr != nil:
			r.LeaveOut("of the memory: %v", cmp.Or(err, readErr))
		case twice && string(had) != string(data):
			r.LeaveOut("%s: the memory has another %s", file, name)
		default:
			memory[name] = data
		}
		return nil
	}))
}

// readPlain reads a file that is no link and no FIFO.
func readPlain(files fs.FS, file string, limit int) ([]byte, error) {
	info, err := fs.Lstat(files, file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > int64(limit) {
		return nil, fmt.Errorf("%s is not a plain file of at most %s", file, protocol.Size(limit))
	}
	return fs.ReadFile(files, file)
}
