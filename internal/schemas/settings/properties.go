package settings

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// prefix may stand before any name. It must for the URL and for TLS, whose bare names are Kafka's.
const prefix = "schema.registry."

// properties notes which settings have been read, and the mistakes in them.
type properties struct {
	values map[string]*property // by their names without the prefix
	errs   []error
}

type property struct {
	value string
	read  bool
}

// ours has the names in a file that are meant for a serializer, and so are refused if they are not understood. The rest are Kafka's.
var ours = regexp.MustCompile(`^(schema\.registry|basic\.auth|bearer\.auth|auto\.register|normalize|use\.latest|use\.schema|rule|proxy|context\.name|` +
	`reference\.subject|(key|value)\.(subject|schema\.id))\.|^(http\.read\.timeout\.ms|json\.fail\.invalid\.schema|weir\.unknown\.schema\.ids)$`)

func (src Source) read() (*properties, error) {
	p := &properties{values: map[string]*property{}}
	if src.File != "" {
		file, err := conn.ReadProperties(src.File)
		if err != nil {
			return nil, fmt.Errorf("the Schema Registry's settings: %w", err)
		}
		for _, name := range slices.Sorted(maps.Keys(file)) {
			if ours.MatchString(name) {
				p.set(name, file[name])
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(src.Given)) {
		p.set(name, string(src.Given[name]))
	}
	return p, nil
}

// FullName is the same for a setting's name with the prefix and without.
func FullName(name string) string { return prefix + strings.TrimPrefix(name, prefix) }

func (p *properties) set(name, value string) {
	name = strings.TrimPrefix(name, prefix)
	p.values[name] = &property{value: strings.TrimSpace(value)}
}

func (p *properties) refuse(err error) { p.errs = append(p.errs, err) }

func (p *properties) text(name string) string {
	v := p.values[name]
	if v == nil {
		return ""
	}
	v.read = true
	return v.value
}

func (p *properties) needed(name, by string) string {
	if p.text(name) == "" {
		p.refuse(fmt.Errorf("%s needs %s", by, name))
	}
	return p.text(name)
}

// choice returns one of the choices, or nothing if the setting is absent. A Java class may be named with its package.
func (p *properties) choice(name string, choices ...string) string {
	value := p.text(name)
	for _, choice := range choices {
		if strings.EqualFold(value, choice) || strings.HasPrefix(value, "io.confluent.") && strings.HasSuffix(value, "."+choice) {
			return choice
		}
	}
	if value != "" {
		p.refuse(fmt.Errorf("%s must be one of %s", name, strings.Join(choices, ", ")))
	}
	return ""
}

func (p *properties) flag(name string, byDefault bool) bool {
	if value := p.choice(name, "true", "false"); value != "" {
		return value == "true"
	}
	return byDefault
}

func (p *properties) number(name string, byDefault int) int {
	text := p.text(name)
	if text == "" || text == "-1" { // Confluent's way to say that it is not set.
		return byDefault
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil || n == 0 {
		p.refuse(fmt.Errorf("%s must be a whole number above 0", name))
	}
	return int(n)
}

var tlsSetting = regexp.MustCompile(`^ssl\.(truststore\.(type|location|password|certificates)|keystore\.(type|location|password|key|certificate\.chain)|` +
	`key\.password|endpoint\.identification\.algorithm|protocol|enabled\.protocols)$`)

func (p *properties) tls() *tls.Config {
	ssl := map[string]string{}
	for name := range p.values {
		if tlsSetting.MatchString(name) {
			ssl[name] = p.text(name)
		}
	}
	config, err := conn.TLS(ssl)
	if err != nil {
		p.refuse(fmt.Errorf("%sssl.*: %w", prefix, err))
	}
	return config
}

func (p *properties) digest() [sha256.Size]byte {
	var all []byte
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		all = fmt.Appendf(all, "%q%q", name, p.values[name].value)
	}
	return sha256.Sum256(all)
}

var plainName = regexp.MustCompile(`^[a-zA-Z0-9._]*`)

// finish returns the mistakes, or else the settings that nothing has read.
func (p *properties) finish() error {
	if len(p.errs) > 0 {
		return errors.Join(p.errs...)
	}
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if v := p.values[name]; !v.read && v.value != "" {
			p.refuse(fmt.Errorf("%s is not supported, or has no effect with the other settings", plainName.FindString(name)))
		}
	}
	return errors.Join(p.errs...)
}
