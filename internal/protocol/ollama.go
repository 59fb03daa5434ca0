package protocol

import "cmp"

const (
	// OllamaService is the name, in patterns and in the environment, of the project's Ollama.
	OllamaService = "ollama"
	// DefaultOllama is where Ollama listens unless it is told otherwise.
	DefaultOllama = "http://127.0.0.1:11434"
)

// Ollama returns the address of the project's Ollama.
func (e Environment) Ollama() string { return cmp.Or(e.Services[OllamaService], DefaultOllama) }
