package kafkaio

import (
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// SASL is a login, made by [Plain], [ScramSHA256], [ScramSHA512] or [OAuthBearer]. The zero value is none.
//
// Printing or logging it shows no password. But the password must reach the
// workers, so it is part of the pipeline that other runners than Weir are sent.
// One in [Cluster.ClientConfig] is not.
type SASL struct {
	// Some verbs of fmt bypass every method, but none can look inside a function.
	login func() login
}

type login struct {
	// Username is the name of the callback, for a token.
	Mechanism, Username string
	// Password is bytes so that JSON, should it be shown, does not spell it out.
	Password []byte
}

func (l login) sasl() SASL { return SASL{func() login { return l }} }

// Plain logs in with SASL/PLAIN, which sends the password as it is: use it with TLS.
func Plain(username, password string) SASL { return login{"PLAIN", username, []byte(password)}.sasl() }

// ScramSHA256 logs in with SASL/SCRAM-SHA-256.
func ScramSHA256(username, password string) SASL {
	return login{"SCRAM-SHA-256", username, []byte(password)}.sasl()
}

// ScramSHA512 logs in with SASL/SCRAM-SHA-512.
func ScramSHA512(username, password string) SASL {
	return login{"SCRAM-SHA-512", username, []byte(password)}.sasl()
}

// String names the mechanism and the user.
func (s SASL) String() string {
	if s.login == nil {
		return "no SASL"
	}
	return s.login().Mechanism + " as " + s.login().Username
}

// LogValue is String, so that a JSON log does not hold the login's JSON.
func (s SASL) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalJSON is how Beam sends a login to a worker. The password is encoded, not encrypted.
func (s SASL) MarshalJSON() ([]byte, error) {
	if s.login == nil {
		return []byte("null"), nil
	}
	return json.Marshal(s.login())
}

// UnmarshalJSON reads what [SASL.MarshalJSON] wrote.
func (s *SASL) UnmarshalJSON(data []byte) error {
	var l *login
	if json.Unmarshal(data, &l) != nil {
		return errors.New("the JSON is not that of a kafkaio.SASL")
	}
	if l != nil {
		*s = l.sasl()
	}
	return nil
}

func (s SASL) apply(properties map[string]string) {
	l := s.login()
	if l.Mechanism == conn.OAuthBearer {
		conn.RequireCallback(properties, l.Username)
		return
	}
	conn.RequireSASL(properties, l.Mechanism, l.Username, string(l.Password))
}
