package checkout

import "strings"

// nearest returns the lines of text, as many as old has, that are most like it. Likeness is the share
// of three-byte runs that two texts have in common, white space aside, since a wrong indent is the
// usual slip. One pass of a sliding window finds the best.
func nearest(text, old string) (Excerpt, bool) {
	lacking := map[string]int{} // how many more of each run old has than the window
	wanted, height := 0, 0
	for line := range strings.Lines(old) {
		height++
		eachRun(line, func(run string) { lacking[run]++; wanted++ })
	}
	held, shared := 0, 0
	enter := func(run string) {
		held++
		if n, ok := lacking[run]; ok {
			if lacking[run]--; n > 0 {
				shared++
			}
		}
	}
	leave := func(run string) {
		held--
		if n, ok := lacking[run]; ok {
			if lacking[run]++; n >= 0 {
				shared--
			}
		}
	}

	// What old lacks counts for little, since old may be a small part of a line.
	const surplusCost, leastLikeness = 0.1, 0.25
	lines := strings.Split(text, "\n")
	best, bestEnd := leastLikeness, 0
	for i, line := range lines {
		eachRun(line, enter)
		if i >= height {
			eachRun(lines[i-height], leave)
		}
		if likeness := float64(shared) / (float64(max(wanted, 1)) + surplusCost*float64(held-shared)); likeness > best {
			best, bestEnd = likeness, i+1
		}
	}
	from := max(bestEnd-height+1, 1)
	return excerpt(text, from, from+height-1), bestEnd > 0
}

func eachRun(line string, do func(run string)) {
	// The padding gives a line of one character a run too.
	if line = " " + strings.Join(strings.Fields(line), "") + " "; len(line) > 2 {
		for i := range len(line) - 2 {
			do(line[i : i+3])
		}
	}
}
