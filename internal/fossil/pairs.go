package fossil

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// PairsQuery returns the arguments that make `fossil sql` print a query of two columns for [ReadPairs].
// Both columns travel as hex, whatever they hold.
func PairsQuery(query string) []string {
	return []string{".mode list", "WITH rows(key, value) AS (" + query + ") SELECT hex(key || ' ' || value) FROM rows"}
}

// ReadPairs returns the second column of what a [PairsQuery] printed, by the first.
func ReadPairs(printed string) (map[string][]string, error) {
	rows := map[string][]string{}
	for line := range strings.Lines(printed) {
		row, err := hex.DecodeString(strings.TrimSpace(line))
		if err != nil {
			return nil, fmt.Errorf("asked about the checkout, Fossil said %.200q", line)
		}
		key, value, _ := strings.Cut(string(row), " ")
		rows[key] = append(rows[key], value)
	}
	return rows, nil
}
