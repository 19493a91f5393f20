package state

import (
	"fmt"
	"slices"
	"testing"
)

type testRoom struct {
	cache  int
	events []string
}

func (r *testRoom) CacheBytes() int  { return r.cache }
func (r *testRoom) Reserve(size int) { r.events = append(r.events, fmt.Sprint("reserve ", size)) }
func (r *testRoom) Release()         { r.events = append(r.events, "release") }

func viewIn(t *testing.T, room *testRoom) *View {
	v, err := NewView(&Memory{}, 0, room.cache, func(string, []byte) {})
	if err != nil {
		t.Fatal(err)
	}
	v.Share(room)
	return v
}

func TestTheCacheFollowsItsRoom(t *testing.T) {
	room := &testRoom{cache: 1 << 20}
	v := viewIn(t, room)
	const keys = 500
	for i := range keys {
		v.Put(fmt.Append(nil, "u", i), make([]byte, 1000))
	}
	v.Cut()
	v.Committed(1)
	for _, cache := range []int{50_000, 1 << 20} {
		room.cache = cache
		v.Rest()
		if v.size > cache {
			t.Errorf("%d bytes are cached in a room of %d", v.size, cache)
		}
		for i := range keys {
			if len(v.Get(fmt.Append(nil, "u", i))) != 1000 {
				t.Fatalf("key %d is lost", i)
			}
		}
		if fits := cache > 2*keys*1000; fits != (len(v.entries) == keys) {
			t.Errorf("a room of %d holds %d keys", cache, len(v.entries))
		}
	}
}

func TestOnlyALargeValueReservesRoomAndARestEndsThat(t *testing.T) {
	room := &testRoom{cache: 8 << 20}
	v := viewIn(t, room)
	value := make([]byte, 4*LargeValue)
	v.Put([]byte("ularge"), value)
	v.Put([]byte("usmall"), value[:1000])
	value[len(value)-1] = 1
	for _, key := range []string{"usmall", "ularge", "usmall"} {
		if slices.Contains(v.Get([]byte(key)), 1) {
			t.Error("a piece points into the whole value, and so keeps it in memory")
		}
		v.Rest()
	}
	if want := []string{fmt.Sprint("reserve ", len(value)), "release"}; !slices.Equal(room.events, want) {
		t.Errorf("the room heard %q, want %q", room.events, want)
	}
}
