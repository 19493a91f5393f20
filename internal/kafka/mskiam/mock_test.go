package mskiam

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// secretOf is the secret key that the mocks know for an access key.
func secretOf(accessKey string) string { return "hunter2/" + accessKey }

// signedRequest is a request to connect, from either mechanism.
type signedRequest struct {
	host  string
	query url.Values
}

var signedNames = []string{"Action", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-Security-Token", "X-Amz-SignedHeaders"}

func parseLogin(mechanism string, message []byte) (r signedRequest, err error) {
	if mechanism == "OAUTHBEARER" {
		token := strings.Trim(strings.TrimPrefix(string(message), "n,,\x01auth=Bearer "), "\x01")
		text, err := base64.RawURLEncoding.DecodeString(token)
		if err != nil {
			return r, err
		}
		address, err := url.Parse(string(text))
		if err != nil {
			return r, err
		}
		return signedRequest{address.Host, address.Query()}, nil
	}
	var fields map[string]string
	if err := json.Unmarshal(message, &fields); err != nil || fields["version"] != "2020_10_22" {
		return r, fmt.Errorf("the payload has the version %q (%w)", fields["version"], err)
	}
	r = signedRequest{fields["host"], url.Values{}}
	for _, name := range append(signedNames, "X-Amz-Signature") {
		r.query.Set(name, fields[strings.ToLower(name)])
	}
	return r, nil
}

// verify follows the steps in the README of aws-msk-iam-auth, with none of the libraries that sign. It returns who has signed what.
func (r signedRequest) verify() (string, error) {
	var pairs []string
	for _, name := range signedNames {
		if value := r.query.Get(name); value != "" {
			pairs = append(pairs, name+"="+strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
		}
	}
	hash := func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }
	canonical := strings.Join([]string{"GET", "/", strings.Join(pairs, "&"), "host:" + r.host, "", "host", hash("")}, "\n")
	accessKey, scope, _ := strings.Cut(r.query.Get("X-Amz-Credential"), "/")
	date := r.query.Get("X-Amz-Date")
	sum := []byte("AWS4" + secretOf(accessKey))
	for _, part := range append(strings.Split(scope, "/"), strings.Join([]string{"AWS4-HMAC-SHA256", date, scope, hash(canonical)}, "\n")) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	signed, err := time.Parse("20060102T150405Z", date)
	if err != nil || time.Since(signed).Abs() > 15*time.Minute || r.query.Get("Action") != "kafka-cluster:Connect" || hex.EncodeToString(sum) != r.query.Get("X-Amz-Signature") {
		return "", errors.New("access denied")
	}
	return strings.TrimSpace(strings.Join([]string{accessKey, strings.TrimPrefix(scope, date[:8]+"/"), r.host, r.query.Get("X-Amz-Security-Token")}, " ")), nil
}

// newBroker returns the address of a broker that checks signatures, and what it has last verified.
func newBroker(t *testing.T) (servers []string, verified *atomic.Value) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	verified = new(atomic.Value)
	var mechanism string
	broker.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		switch request := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			mechanism = request.Mechanism
			return request.ResponseKind(), nil, true
		case *kmsg.SASLAuthenticateRequest:
			answer := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
			signed, parseErr := parseLogin(mechanism, request.SASLAuthBytes)
			who, err := signed.verify()
			if verified.Store(who); errors.Join(parseErr, err) != nil {
				answer.ErrorCode, answer.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(errors.Join(parseErr, err).Error())
			} else if mechanism == "AWS_MSK_IAM" {
				answer.SASLAuthBytes = []byte(`{"version":"2020_10_22","request-id":"1"}`)
			}
			return answer, nil, true
		}
		return nil, nil, false
	})
	return broker.ListenAddrs(), verified
}
