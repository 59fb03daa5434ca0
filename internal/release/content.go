package release

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// The two files that describe a release.
const (
	InventoryFile = "release.txt" // the SHA-256 of each other file, as sha256sum writes them
	GateFile      = "gate.txt"    // one line on how its checks went
)

// MaxSize bounds the files of a release together. In base64, that fits one answer of the server.
const MaxSize = 190 << 20

const (
	maxFiles = 32
	maxGate  = 1000
)

// A Release is the checked content of one.
type Release struct {
	Name    string
	Program string            // the file that is run or served
	Gate    string            // the line of gate.txt
	Files   map[string][]byte // those that release.txt lists
}

// NameOf returns the name of the release that a check-in makes.
func NameOf(checkin string) (string, error) {
	name := strings.ToLower(checkin[:min(len(checkin), nameLength)])
	if !IsName(name) {
		return "", tool.Errorf(tool.Invalid, "%.64q names no check-in: give at least %d digits of its hash", checkin, nameLength)
	}
	return name, nil
}

// CheckFileName says why a program, or another file of a release, cannot have that name.
func CheckFileName(name string) error {
	if !protocol.IsName(name) || strings.Contains(name, "..") || name == InventoryFile || name == GateFile {
		return tool.Errorf(tool.Invalid, "%.80q cannot name a release's program or file: %s, with no \"..\", other than %s and %s",
			name, protocol.NameRule, InventoryFile, GateFile)
	}
	return nil
}

// Gather puts a release together from the files that fetch gives. It fails unless the gate is green,
// the program is listed, and every listed file has its hash.
func Gather(name, program string, fetch func(file string) ([]byte, error)) (Release, error) {
	r := Release{Name: name, Program: program, Files: map[string][]byte{}}
	if !IsName(name) {
		return r, tool.Errorf(tool.Invalid, "%.64q is no release's name, which is %d digits of a check-in", name, nameLength)
	}
	gate, err := fetch(GateFile)
	if err != nil {
		return r, err
	}
	if r.Gate, err = parseGate(gate); err != nil {
		return r, err
	}
	inventory, err := fetch(InventoryFile)
	if err != nil {
		return r, err
	}
	hashes, err := parseInventory(inventory)
	if err != nil {
		return r, err
	}
	if hashes[program] == "" {
		return r, tool.Errorf(tool.Invalid, "%s does not list the program %s", InventoryFile, program)
	}
	size := 0
	for _, file := range slices.Sorted(maps.Keys(hashes)) {
		if r.Files[file], err = fetch(file); err != nil {
			return r, err
		}
		if size += len(r.Files[file]); size > MaxSize {
			return r, tool.Errorf(tool.Invalid, "release %s is larger than the limit of %s", name, protocol.Size(MaxSize))
		}
		if found := hash(r.Files[file]); found != hashes[file] {
			return r, tool.Errorf(tool.Invalid, "%s of release %s has the SHA-256 %s, but %s says %s", file, name, found, InventoryFile, hashes[file])
		}
	}
	delete(r.Files, GateFile)
	return r, nil
}

func parseGate(text []byte) (string, error) {
	line := strings.TrimSpace(textfile.Clean(string(text)))
	rest, green := strings.CutPrefix(line, "green at ")
	switch when, _, _ := strings.Cut(rest, ": "); {
	case !green:
		return "", tool.Errorf(tool.Refused, "the gate is not green: %s says %.200q", GateFile, line)
	case len(line) > maxGate || strings.Contains(line, "\n") || when == "" || when == rest:
		return "", tool.Errorf(tool.Invalid, "%s must be one line of up to %d bytes, like \"green at TIME: what passed\"", GateFile, maxGate)
	}
	return line, nil
}

// parseInventory returns the hash of each file, by name.
func parseInventory(text []byte) (map[string]string, error) {
	hashes := map[string]string{}
	for line := range strings.Lines(textfile.Clean(string(text))) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		sum, file, _ := strings.Cut(line, " ")
		// After the space comes another, or a star for a file that was read as binary.
		sum, file = strings.ToLower(sum), strings.TrimPrefix(strings.TrimLeft(file, " *"), "./")
		if len(sum) != 2*sha256.Size || !isHex(sum) {
			return nil, tool.Errorf(tool.Invalid, "%s has the line %.100q, which sha256sum would not write", InventoryFile, line)
		}
		switch err := CheckFileName(file); {
		case err != nil && file != GateFile:
			return nil, tool.Errorf(tool.Invalid, "%s: %w", InventoryFile, err)
		case hashes[file] != "":
			return nil, tool.Errorf(tool.Invalid, "%s lists %s twice", InventoryFile, file)
		case len(hashes) == maxFiles:
			return nil, tool.Errorf(tool.Invalid, "%s lists more than the limit of %d files", InventoryFile, maxFiles)
		}
		hashes[file] = sum
	}
	return hashes, nil
}

func hash(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// inventory returns the text of release.txt.
func (r Release) inventory() (text []byte) {
	for _, file := range slices.Sorted(maps.Keys(r.Files)) {
		text = fmt.Appendf(text, "%s  %s\n", hash(r.Files[file]), file)
	}
	return text
}

// CheckMachine fails if one of the files is a program for another kind of machine than this. Scripts fit any.
func (r Release) CheckMachine() error {
	names := map[elf.Machine]string{elf.EM_X86_64: "linux/amd64", elf.EM_AARCH64: "linux/arm64"}
	here := runtime.GOOS + "/" + runtime.GOARCH
	for _, file := range slices.Sorted(maps.Keys(r.Files)) {
		program, err := elf.NewFile(bytes.NewReader(r.Files[file]))
		if err != nil {
			continue
		}
		built, known := names[program.Machine]
		if !known {
			built = program.Machine.String()
		}
		if built != here {
			return tool.Errorf(tool.Refused, "%s of release %s is for another architecture: it was built for %s, and this machine is %s", file, r.Name, built, here).
				WithFix("build it on a machine like this one")
		}
	}
	return nil
}
