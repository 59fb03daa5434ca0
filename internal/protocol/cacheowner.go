package protocol

// CacheOwner is what keeps one set of caches apart from the others on a machine.
type CacheOwner struct {
	Project string `json:"project" doc:"Fossil's project code"`
	Node    string `json:"node"`
	Key     string `json:"key" doc:"the pattern page or the sender"`
	User    string `json:"user,omitempty" doc:"the process user, if the run names one"`
}
