package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "client.properties")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFileMayHaveKafkasSettingsTooAndBeSavedOnWindows(t *testing.T) {
	const text = `schema.registry.url=https://a.invalid/sr,https://b.invalid 
bootstrap.servers=kafka.invalid:9092
ssl.truststore.location=/kafkas/own.jks
sasl.mechanism=PLAIN
key.serializer=io.confluent.kafka.serializers.KafkaAvroSerializer
basic.auth.credentials.source=USER_INFO
schema.registry.basic.auth.user.info=key:secret
auto.register.schemas=false
use.schema.id=-1
normalize.schemas=false
`
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		s, err := Source{File: file(t, saved), Given: map[string][]byte{"normalize.schemas": []byte("TRUE")}}.Load()
		if err != nil {
			t.Fatal(err)
		}
		byTopic := Naming{Strategy: TopicName}
		if len(s.URLs) != 2 || s.URLs[0].Path != "/sr" || s.Login.User != "key" || s.Login.Password != "secret" ||
			s.Writing != (Writing{Normalize: true, Key: byTopic, Value: byTopic}) {
			t.Errorf("got %+v", s)
		}
	}
}

func TestAMistakeIsNamedAndNoValueIsQuoted(t *testing.T) {
	for text, cause := range map[string]string{
		"schema.registry.url=user:s3cr3t@host":                                  "each URL must be like",
		"schema.registry.url=https://user:12/s3cr3t@host":                       "each URL must be like",
		"schema.registry.url=https://user:s3cr3t%@host":                         "each URL must be like",
		"basic.auth.user.info=s3cr3t":                                           "must be user:password",
		"basic.auth.credentials.source=SASL_INHERIT":                            "must be one of URL, USER_INFO",
		"basic.auth.user.info=a:s3cr3t\nbearer.auth.token=s3cr3t":               "both a basic and a bearer",
		"bearer.auth.credentials.source=OAUTHBEARER":                            "OAUTHBEARER needs bearer.auth.client.id",
		"bearer.auth.client.secret=s3cr3t":                                      "bearer.auth.client.secret is not supported, or has no effect",
		"auto.register.schemas=true\nuse.latest.version=true":                   "keep one",
		"auto.register.schemas=no\\\nbasic.auth.user.info=a:s3cr3t":             "must be one of true, false",
		"auto.register.schema=false":                                            "auto.register.schema is not supported",
		"use.latest.with.metadata=a=b":                                          "use.latest.with.metadata is not supported",
		"use.schema.id=0":                                                       "above 0",
		"value.subject.name.strategy=com.shop.TopicNameStrategy":                "must be one of TopicNameStrategy",
		"schema.registry.ssl.truststore.location=/none/trust.jks":               "trust.jks",
		"\xff\xfes\x00c\x00h\x00e\x00m\x00a\x00":                                "UTF-16",
		"schema.registry.ssl.keystore.type=PEM\nschema.registry.ssl.provider=x": "ssl.provider is not supported",
	} {
		if _, err := (Source{File: file(t, text)}).Load(); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%q gave %v, want …%s…", text, err, cause)
		}
	}
}
