package mskiam

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// account is all of AWS that a test can reach: files of its own, and an STS on loopback.
type account struct {
	t    *testing.T
	file string
	// assumed has the last request for a role.
	assumed  atomic.Value
	requests atomic.Int64
}

var signer = regexp.MustCompile(`Credential=(\w+)/\d+/([\w-]+)/sts/`)

func newAccount(t *testing.T) *account {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	a := &account{t: t, file: filepath.Join(t.TempDir(), "credentials")}
	sts := httptest.NewServer(http.HandlerFunc(a.assumeRole))
	t.Cleanup(sts.Close)
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": sts.URL, "AWS_REGION": "eu-west-1",
		"AWS_CONFIG_FILE": filepath.Join(t.TempDir(), "none"), "AWS_SHARED_CREDENTIALS_FILE": a.file,
		"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": secretOf("ENV"),
	} {
		t.Setenv(name, value)
	}
	return a
}

func (a *account) assumeRole(w http.ResponseWriter, r *http.Request) {
	a.requests.Add(1)
	by := signer.FindStringSubmatch(r.Header.Get("Authorization"))
	a.assumed.Store(strings.TrimSpace(strings.Join([]string{by[1], by[2], r.PostFormValue("RoleSessionName"), r.PostFormValue("ExternalId")}, " ")))
	if strings.Contains(r.PostFormValue("RoleArn"), "denied") {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not authorized</Message></Error></ErrorResponse>")
		return
	}
	fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
		"<SessionToken>a+b/c=</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>",
		secretOf("ROLE"), time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}

// profile writes one, under a name of its own, since the process keeps the credentials of each.
func (a *account) profile(accessKey, secretKey string) string {
	name := rand.Text()
	a.writeProfile(name, accessKey, secretKey)
	return `awsProfileName="` + name + `" `
}

func (a *account) writeProfile(name, accessKey, secretKey string) {
	if err := os.WriteFile(a.file, fmt.Appendf(nil, "[%s]\naws_access_key_id=%s\naws_secret_access_key=%s\n", name, accessKey, secretKey), 0o600); err != nil {
		a.t.Fatal(err)
	}
}

func role(name string) string {
	return `awsRoleArn="arn:aws:iam::123456789012:role/` + name + rand.Text() + `" `
}

// The settings that AWS documents, and the host that each mechanism signs.
var forms = map[string]struct{ module, loginHandler, clientHandler, host string }{
	"AWS_MSK_IAM": {"software.amazon.msk.auth.iam.IAMLoginModule", "", "software.amazon.msk.auth.iam.IAMClientCallbackHandler", "127.0.0.1"},
	"OAUTHBEARER": {
		"org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule", "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
		"software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler", "kafka.eu-west-1.amazonaws.com",
	},
}

// connect returns what the broker has verified.
func (a *account) connect(mechanism, options string) (string, error) {
	servers, verified := newBroker(a.t)
	form := forms[mechanism]
	client, err := conn.Connect(a.t.Context(), spec.Cluster{Servers: servers, Properties: map[string]string{
		"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism, "sasl.jaas.config": form.module + " required " + options + ";",
		"sasl.login.callback.handler.class": form.loginHandler, "sasl.client.callback.handler.class": form.clientHandler,
	}})
	if err != nil {
		if strings.Contains(err.Error(), "hunter2") {
			a.t.Errorf("a secret is in: %v", err)
		}
		return "", err
	}
	client.Close()
	return verified.Load().(string), nil
}

func TestEachSourceOfCredentialsSignsBothMechanisms(t *testing.T) {
	for mechanism, form := range forms {
		a := newAccount(t)
		profile := a.profile("PROFILE", secretOf("PROFILE"))
		for _, c := range []struct{ options, key, assumed string }{
			{"awsDebugCreds=true", "ENV", ""},
			{profile, "PROFILE", ""},
			{role("r"), "ROLE", "ENV eu-west-1 aws-msk-iam-auth"},
			{profile + role("r") + `awsRoleSessionName="orders" awsStsRegion="us-west-2" awsRoleExternalId="x1"`, "ROLE", "PROFILE us-west-2 orders x1"},
			{role("r") + `awsRoleAccessKeyId=GIVEN awsRoleSecretAccessKey="hunter2"`, "ROLE", "GIVEN eu-west-1 aws-msk-iam-auth"},
		} {
			want, wantRequests := c.key+" eu-west-1/kafka-cluster/aws4_request "+form.host, a.requests.Load()
			if a.assumed.Store(""); c.assumed != "" {
				want, wantRequests = want+" a+b/c=", wantRequests+1
			}
			for range 2 {
				if got, err := a.connect(mechanism, c.options); got != want || err != nil {
					t.Errorf("%s %s: the broker verified %q (%v), want %q", mechanism, c.options, got, err, want)
				}
			}
			if a.assumed.Load() != c.assumed || a.requests.Load() != wantRequests {
				t.Errorf("%s %s: STS got %q as request %d, want %q as %d", mechanism, c.options, a.assumed.Load(), a.requests.Load(), c.assumed, wantRequests)
			}
		}
	}
}

func TestAFailedLoginNamesItsCause(t *testing.T) {
	for mechanism := range forms {
		a := newAccount(t)
		for options, want := range map[string]string{
			a.profile("KEY", "hunter2"):                    "the AWS identity is one that may not connect",
			`awsProfileName="absent"`:                      "failed to get shared config profile, absent",
			role("denied"):                                 "AccessDenied",
			`awsRolArn="hunter2"`:                          "the option awsRolArn is not supported",
			`awsRoleExternalId="x"`:                        "no awsRoleArn",
			role("r") + `awsRoleSecretAccessKey="hunter2"`: "both awsRoleAccessKeyId and",
		} {
			if _, err := a.connect(mechanism, options); err == nil || !strings.Contains(err.Error(), want) || want == "AccessDenied" && !errors.Is(err, conn.ErrLoginRefused) {
				t.Errorf("%s %s: got %v, want %q", mechanism, options, err, want)
			}
		}
		t.Setenv("AWS_REGION", "")
		if _, err := a.connect(mechanism, a.profile("KEY", secretOf("KEY"))); err == nil || !strings.Contains(err.Error(), "set AWS_REGION") {
			t.Errorf("%s with no region: %v", mechanism, err)
		}
	}
}

// The names are only signed. Nothing connects to them.
func TestTheRegionIsThatOfTheBrokersName(t *testing.T) {
	newAccount(t)
	for mechanism := range forms {
		for address, region := range map[string]string{
			"b-1.my-shop-1.abc123.c2.kafka.us-gov-west-1.amazonaws.com:9098": "us-gov-west-1",
			"boot-abc.c1.kafka-serverless.ap-south-1.amazonaws.com":          "ap-south-1",
			"kafka.example.com:9098":                                         "eu-west-1",
		} {
			_, first, err := conn.MSKIAM(mechanism, conn.IAMIdentity{}).Authenticate(t.Context(), address)
			signed, parseErr := parseLogin(mechanism, first)
			if who, verifyErr := signed.verify(); !strings.HasPrefix(who, "ENV "+region+"/") {
				t.Errorf("%s %s: got %q, %v", mechanism, address, who, errors.Join(err, parseErr, verifyErr))
			}
		}
	}
}

func TestARenewalReadsTheCredentialsFileAgain(t *testing.T) {
	a := newAccount(t)
	for _, key := range []string{"FIRST", "SECOND"} {
		a.writeProfile("orders", key, secretOf(key))
		if got, _, err := (identity{Profile: "orders"}).fetch(t.Context()); got.AccessKeyID != key || err != nil {
			t.Errorf("got %q and %v, want %s", got.AccessKeyID, err, key)
		}
	}
}
