package protocol

// ToolPath is where the tools and their pages are, under a project's URL.
const ToolPath = "/ext/ocx2-cgi"

// RunURL returns the address of a run's page, in the project at base.
func RunURL(base, run string) string { return base + ToolPath + "/status?run=" + run }
