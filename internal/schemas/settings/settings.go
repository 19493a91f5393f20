// Package settings reads the properties of Confluent's serializers and of their registry client.
//
// No error of this package quotes a value, since any may have a password in it.
package settings

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Settings say how to reach a registry, and how to write. They hold passwords, and must not be printed.
type Settings struct {
	// URLs have no user or password. There is none for a program that needs no registry.
	URLs    []*url.URL
	Login   Login
	TLS     *tls.Config
	Timeout time.Duration
	// Digest is equal for settings that can share a client.
	Digest [sha256.Size]byte

	Writing
	// Validate has JSON checked against its JSON Schema.
	Validate bool
	// Unknown has ids and GUIDs that are not asked for. It is the way out if a registry will never answer for one.
	Unknown []string
}

// Source is where settings come from. It travels to the workers as JSON.
type Source struct {
	// File is the path of a properties file, which may have Kafka's settings too.
	File string `json:",omitempty"`
	// Given override the file's. They are bytes so that JSON, should it be shown, spells no password out.
	Given map[string][]byte `json:",omitempty"`
}

// defaultTimeout is short, since a slot can neither commit nor stop during a request.
const defaultTimeout = 10 * time.Second

// Load reads the file, and checks all that needs no request.
func (src Source) Load() (*Settings, error) {
	p, err := src.read()
	if err != nil {
		return nil, err
	}
	s := &Settings{Digest: p.digest()}
	var inURL *url.Userinfo
	s.URLs, inURL = parseURLs(p)
	s.Login, s.TLS, s.Writing = parseLogin(p, inURL), p.tls(), parseWriting(p)
	s.Timeout = time.Duration(p.number("http.read.timeout.ms", int(defaultTimeout.Milliseconds()))) * time.Millisecond
	s.Validate = p.flag("json.fail.invalid.schema", true)
	s.Unknown = strings.Fields(strings.ReplaceAll(strings.ToLower(p.text("weir.unknown.schema.ids")), ",", " "))
	if err := p.finish(); err != nil {
		return nil, fmt.Errorf("the Schema Registry's settings: %w", err)
	}
	return s, nil
}

func parseURLs(p *properties) (urls []*url.URL, login *url.Userinfo) {
	for text := range strings.FieldsFuncSeq(p.text("url"), func(r rune) bool { return r == ',' }) {
		u, ok := parseURL(text)
		if !ok {
			p.refuse(errors.New("each URL must be like https://host:8081, with commas between them; write special characters of a password in it with %"))
			return nil, nil
		}
		if login == nil {
			login = u.User
		}
		u.User = nil
		urls = append(urls, u)
	}
	return urls, login
}

// parseURL refuses an @ in the path, which is the sign of a password with a slash. That would be taken for the host, and shown.
func parseURL(text string) (*url.URL, bool) {
	u, err := url.Parse(strings.TrimSpace(text))
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" &&
		u.RawQuery == "" && u.Fragment == "" && !strings.Contains(u.Path, "@")
}

// Hosts returns a list of URLs without anything that may be a login.
func Hosts(urls string) string {
	parsed, _ := parseURLs(&properties{values: map[string]*property{"url": {value: urls}}})
	if len(parsed) == 0 {
		return "(not a URL)"
	}
	shown := make([]string, len(parsed))
	for i, u := range parsed {
		shown[i] = u.String()
	}
	return strings.Join(shown, ",")
}
