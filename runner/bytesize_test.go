package runner

import "testing"

func TestASizeTakesTheUsualUnits(t *testing.T) {
	for text, want := range map[string]byteSize{
		"0": 0, "300000000": 3e8, "12B": 12, "512MiB": 512 << 20, "512Mi": 512 << 20, "1.5 GiB": 3 << 29, "2g": 2e9, "700MB": 7e8, "1TiB": 1 << 40,
	} {
		var got, again byteSize
		if err := got.Set(text); err != nil || got != want || again.Set(got.String()) != nil || again != want {
			t.Errorf("%q gives %d (%v), and printed and read again %d; want %d", text, got, err, again, want)
		}
	}
	for _, text := range []string{"", "MiB", "-1GiB", "1e9", "50%", "1iB", "2 gigs", "99999999999TiB"} {
		if err := new(byteSize).Set(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
