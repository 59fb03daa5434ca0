package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"ocx/internal/textfile"
)

// writtenVersion is the newest format of what people write: patterns, the environment, cards, settings
// and the like. Each may state its own in the key "version", and is of version 1 if it does not.
const writtenVersion = 1

// DecodeFile reads a JSON file that a person wrote into a struct, with or without a byte-order mark. It
// skips no key, and an error says where the fault is: by line and column, or by the keys that lead to it.
func DecodeFile(text string, into any) error {
	if err := textfile.Check(text); err != nil {
		return err
	}
	return decodeWritten([]byte(textfile.Unmarked(text)), 1, into)
}

// DecodePage is [DecodeFile] for a page: bare JSON, or Markdown whose last json block counts.
func DecodePage(page string, into any) error {
	_, err := parsePage(page, into)
	return err
}

// PageJSON returns the JSON that [DecodePage] would read, for one who wants only a part of it.
func PageJSON(page string) (string, error) {
	_, block, _, err := lastJSONBlock(textfile.Clean(page))
	return block, err
}

// parsePage decodes a page's JSON into v, and returns the words before it.
func parsePage(page string, v any) (string, error) {
	if len(page) > MaxPattern {
		return "", fmt.Errorf("it is larger than the limit of %s", Size(MaxPattern))
	}
	if err := textfile.Check(page); err != nil {
		return "", err
	}
	words, block, line, err := lastJSONBlock(textfile.Clean(page))
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(words), decodeWritten([]byte(block), line, v)
}

// lastJSONBlock returns the last block fenced as json, the words before it, and its first line's number.
func lastJSONBlock(page string) (words, block string, line int, err error) {
	if strings.HasPrefix(strings.TrimSpace(page), "{") {
		return "", page, 1, nil
	}
	lines := strings.Split(page, "\n")
	for i := 0; i < len(lines); i++ {
		opening := strings.TrimSpace(lines[i])
		if !strings.HasPrefix(opening, "```") && !strings.HasPrefix(opening, "~~~") {
			continue
		}
		info := strings.TrimLeft(opening, opening[:1])
		fence := opening[:len(opening)-len(info)]
		length := slices.IndexFunc(lines[i+1:], func(l string) bool {
			l = strings.TrimSpace(l)
			return strings.HasPrefix(l, fence) && strings.Trim(l, fence[:1]) == ""
		})
		isJSON := strings.EqualFold(strings.TrimSpace(info), "json")
		if isJSON && length < 0 {
			return "", "", 0, fmt.Errorf("line %d: the json block is never closed; end it with a line of %s", i+1, fence)
		}
		if isJSON {
			words, block, line = strings.Join(lines[:i], "\n"), strings.Join(lines[i+1:i+1+length], "\n"), i+2
		}
		i += 1 + length
	}
	if line == 0 && strings.Contains(page, "\r```") {
		return "", "", 0, errors.New("its lines end in CR alone; save it with LF or CRLF")
	}
	if line == 0 {
		return "", "", 0, errors.New("it holds no JSON; put it between a line of ```json and a line of ```")
	}
	return words, block, line, nil
}

// decodeWritten reads JSON that a person wrote, and that starts on line firstLine of its file.
func decodeWritten(raw []byte, firstLine int, into any) error {
	value, err := decodeJSON(raw, firstLine)
	if err != nil {
		return err
	}
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	if key, found := repeatedKey(d); found {
		return fmt.Errorf("line %d: the key %.80q is given twice; keep one", firstLine+bytes.Count(raw[:d.InputOffset()], []byte("\n")), key)
	}
	if err := takeVersion(value, into); err != nil {
		return err
	}
	return convert(value, into)
}

// takeVersion refuses a later format, before its keys could be taken for slips. It leaves the version in
// value only if into has a field for it.
func takeVersion(value, into any) error {
	object, _ := value.(map[string]any)
	var stated int
	if err := convert(object["version"], &stated); err != nil {
		return at("version", err)
	}
	if stated > writtenVersion {
		return fmt.Errorf("it has version %d, and this OCX knows only version %d; upgrade OCX", stated, writtenVersion)
	}
	if fieldsOf(reflect.TypeOf(into).Elem())["version"] == nil {
		delete(object, "version")
	}
	return nil
}

// repeatedKey reads a value of sound JSON up to a key that its object already has. The decoder would
// drop the first of the two, which might be a limit.
func repeatedKey(d *json.Decoder) (key string, found bool) {
	opening, _ := d.Token() // Sound JSON gives no error.
	if _, nests := opening.(json.Delim); !nests {
		return "", false
	}
	for seen := map[json.Token]bool{}; d.More(); {
		if opening == json.Delim('{') {
			name, _ := d.Token()
			if seen[name] {
				return fmt.Sprint(name), true
			}
			seen[name] = true
		}
		if key, found := repeatedKey(d); found {
			return key, true
		}
	}
	_, _ = d.Token()
	return "", false
}
