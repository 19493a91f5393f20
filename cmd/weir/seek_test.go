package main

import "testing"

func TestSeekAndStateRefuseAWrongCommandLineBeforeTheyConnect(t *testing.T) {
	for want, args := range map[string][]string{
		"say where to go":                    {"seek"},
		"give only one of":                   {"seek", "--to-end", "--to-offset", "0"},
		"--to-offset cannot be -1":           {"seek", "--to-offset", "-1"},
		"--partition cannot be -1":           {"seek", "--to-end", "--partition", "-1"},
		"--topic needs the name of a topic":  {"seek", "--to-end", "--topic", ""},
		"a topic's name has up to":           {"seek", "--to-end", "--topic", "a b"},
		`"soon" for "--to-time"`:             {"seek", "--to-time", "soon"},
		`--watermark "": use a time`:         {"seek", "--watermark", ""},
		"always for the whole application":   {"seek", "--watermark", "1h", "--topic", "in"},
		"--bootstrap-servers is required":    {"seek", "--watermark", "-inf"},
		"--step and --limit need a --key":    {"state", "--step", "Sum"},
		"--limit must be from 1 to 100000, ": {"state", "--key", "", "--limit", "0"},
	} {
		wantOneLine(t, weir(t.Context(), append(append([]string{"app"}, args...), "--application-id", "orders")...), exitUsage, want)
	}
}
