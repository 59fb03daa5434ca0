package server

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"log/slog"
	"os"
	"sync"
)

// A certificate is a pair of PEM files, which something else renews.
type certificate struct {
	chainFile, keyFile string

	mu         sync.Mutex
	chain, key []byte           // as last read; guarded by mu
	pair       *tls.Certificate // the last that was sound; guarded by mu
}

// TLS returns the settings that serve a certificate from its files. Each handshake reads them, so a
// renewal needs no restart; while they are half replaced, the old certificate is used.
func TLS(chainFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	c := &certificate{chainFile: chainFile, keyFile: keyFile}
	if _, err := c.load(); err != nil {
		return nil, err
	}
	return &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			pair, err := c.load()
			if err != nil {
				log.Warn("the certificate's files have changed and cannot be used, so the old one stays", "why", err)
			}
			return pair, nil
		},
	}, nil
}

// load returns the last sound pair, and an error only the first time that it meets unsound files.
func (c *certificate) load() (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	chain, chainErr := os.ReadFile(c.chainFile)
	key, keyErr := os.ReadFile(c.keyFile)
	if c.pair != nil && bytes.Equal(chain, c.chain) && bytes.Equal(key, c.key) {
		return c.pair, nil
	}
	c.chain, c.key = chain, key
	pair, err := tls.X509KeyPair(chain, key)
	if err == nil {
		c.pair = &pair
	}
	return c.pair, cmp.Or(chainErr, keyErr, err)
}
