package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration is a time written as "90s", "2h" or "30d".
type Duration time.Duration

const day = 24 * time.Hour

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(raw []byte) error {
	s := strings.ToLower(strings.TrimSpace(text(raw)))
	v, err := time.ParseDuration(s)
	if days, ok := strings.CutSuffix(s, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 32)
		v, _ = time.ParseDuration(strconv.FormatUint(24*n, 10) + "h") // zero if it is too long
	}
	if err != nil || v <= 0 {
		return errors.New(`write a time above zero with its unit, such as "90s", "2h" or "30d"`)
	}
	*d = Duration(v)
	return nil
}

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

func (d Duration) String() string {
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if time.Duration(d)%unit == 0 {
			return strconv.FormatInt(int64(time.Duration(d)/unit), 10) + "dhms"[i:i+1]
		}
	}
	return time.Duration(d).String()
}

// Size is a number of bytes, written as a number or as "4K", "256M" or "2G".
type Size int64

const sizeUnits = "KMGT"

// UnmarshalJSON implements json.Unmarshaler.
func (s *Size) UnmarshalJSON(raw []byte) error {
	digits := strings.ToUpper(strings.Trim(string(raw), `" `))
	digits, shift := strings.TrimSuffix(strings.TrimSuffix(digits, "IB"), "B"), 0
	if i := strings.IndexAny(digits, sizeUnits); i > 0 && i == len(digits)-1 {
		digits, shift = strings.TrimSpace(digits[:i]), 10*(1+strings.IndexByte(sizeUnits, digits[i]))
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n < 0 || n > math.MaxInt64>>shift {
		return errors.New(`write a whole size, such as "4K", "256M" or "2G"`)
	}
	*s = Size(n << shift)
	return nil
}

// MarshalJSON implements json.Marshaler.
func (s Size) MarshalJSON() ([]byte, error) { return json.Marshal(s.String()) }

func (s Size) String() string {
	unit := ""
	for i := 0; i < len(sizeUnits) && s != 0 && s%1024 == 0; i++ {
		s, unit = s/1024, sizeUnits[i:i+1]
	}
	return strconv.FormatInt(int64(s), 10) + unit
}

// Roughly writes a number of bytes to about three digits.
func Roughly(bytes int64) string {
	size, unit := float64(bytes), ""
	for i := 0; i < len(sizeUnits) && size >= 999.5; i++ { // which would round to four digits
		size, unit = size/1024, sizeUnits[i:i+1]
	}
	return fmt.Sprintf("%.3g%s", size, unit)
}
