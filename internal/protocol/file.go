package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"

	"ocx/internal/textfile"
)

// DecodeFile reads a JSON file that a person wrote, with or without a byte-order mark. It skips no
// key, and an error says where the fault is: by line and column, or by the keys that lead to it.
func DecodeFile(text string, into any) error {
	if err := textfile.Check(text); err != nil {
		return err
	}
	return decodeWritten([]byte(textfile.Unmarked(text)), 1, into)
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
	return convert(value, into)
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
