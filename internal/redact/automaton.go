package redact

// An automaton is Aho and Corasick's: a trie of the forms, less their line
// breaks. Only the root has a table, since the other nodes seldom branch.
type automaton struct {
	nodes  []node // nodes[root] is the empty text
	starts [256]state

	// maxBreaks is how many CRs and LFs in a row a match can span. It bounds what a stream holds.
	maxBreaks int
}

// A state is the index of a node. As a child or sibling, root means none.
type state int32

const root state = 0

// A node stands for a text that begins some form.
type node struct {
	child, sibling state
	fallback       state // the longest proper suffix that is a node
	overBreak      state // the longest suffix after which its form has a line break
	depth          int32 // the text's length
	match          int32 // the length of the longest form that ends here, or 0
	last           byte
}

func compile(forms []string) *automaton {
	a := &automaton{nodes: make([]node, 1), maxBreaks: 3}
	for _, form := range forms {
		a.insert(form)
	}
	// Breadth first, so that a node's suffixes are complete before it.
	for queue := []state{root}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for s := a.nodes[parent].child; s != root; s = a.nodes[s].sibling {
			n := &a.nodes[s]
			if parent != root {
				n.fallback = a.step(a.nodes[parent].fallback, n.last)
			}
			n.match = max(n.match, a.nodes[n.fallback].match)
			if n.overBreak == root {
				n.overBreak = a.nodes[n.fallback].overBreak
			}
			queue = append(queue, s)
		}
	}
	return a
}

func (a *automaton) insert(form string) {
	at, breaks := root, 0
	for _, c := range []byte(form) {
		if isBreak(c) {
			breaks++
			a.nodes[at].overBreak = at
			a.maxBreaks = max(a.maxBreaks, 2*breaks) // a terminal adds a CR to each LF
			continue
		}
		next := a.child(at, c)
		if next == root {
			next = state(len(a.nodes))
			a.nodes = append(a.nodes, node{last: c, sibling: a.nodes[at].child, depth: a.nodes[at].depth + 1})
			a.nodes[at].child = next
			if at == root {
				a.starts[c] = next
			}
		}
		at, breaks = next, 0
	}
	a.nodes[at].match = a.nodes[at].depth
}

func (a *automaton) child(s state, c byte) state {
	s = a.nodes[s].child
	for s != root && a.nodes[s].last != c {
		s = a.nodes[s].sibling
	}
	return s
}

// step returns the state after reading c.
func (a *automaton) step(s state, c byte) state {
	for ; s != root; s = a.nodes[s].fallback {
		if next := a.child(s, c); next != root {
			return next
		}
	}
	return a.starts[c]
}

// open returns the longest suffix of s that can still grow.
func (a *automaton) open(s state) state {
	for s != root && a.nodes[s].child == root {
		s = a.nodes[s].fallback
	}
	return s
}
