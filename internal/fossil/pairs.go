package fossil

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"
)

// SQL returns the arguments that run Fossil's SQL shell, printing values unquoted. It skips the user's sqliterc,
// which could print too.
func SQL(args ...string) []string {
	return append([]string{"sql", "-init", os.DevNull, "-list"}, args...)
}

// PairsQuery wraps a query of two columns, so that the [SQL] shell prints it for [ReadPairs].
// Both columns travel as hex, whatever they hold.
func PairsQuery(query string) string {
	return "WITH rows(key, value) AS (" + query + ") SELECT hex(key || ' ' || value) FROM rows"
}

// ReadPairs returns the second column of what a [PairsQuery] printed, by the first.
func ReadPairs(printed string) (map[string][]string, error) {
	rows := map[string][]string{}
	for line := range strings.Lines(printed) {
		if strings.HasPrefix(line, "SQLITE_NOTICE(") { // It has undone what a killed Fossil left half written.
			continue
		}
		row, err := hex.DecodeString(strings.TrimSpace(line))
		if err != nil {
			return nil, fmt.Errorf("asked about the checkout, Fossil said %.200q", line)
		}
		key, value, _ := strings.Cut(string(row), " ")
		rows[key] = append(rows[key], value)
	}
	return rows, nil
}
