package value

import (
	"encoding/gob"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

type node struct {
	Next  *node
	Limit *int
	When  *time.Time
	Other any
	Call  func()
	note  string
}

// An event gets the methods of its time, and a label has its own.
type (
	event struct {
		time.Time
		Name string
	}
	label event
)

func (l label) GobEncode() ([]byte, error) { return []byte(l.Name), nil }

func (l *label) GobDecode(data []byte) error {
	l.Name = string(data)
	return nil
}

func arrives[T any](t *testing.T, sent T) {
	t.Helper()
	data, err := Encode(sent)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Decode[T](data); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("sent %#v, and got %#v, %v", sent, got, err)
	}
}

func TestValuesArriveWhole(t *testing.T) {
	gob.Register(time.Second)
	arrives(t, 0)
	arrives(t, new(0))
	arrives(t, "\xff\n")
	arrives(t, math.Inf(-1))
	arrives(t, struct{}{})
	arrives(t, []int(nil))
	arrives(t, (*node)(nil))
	arrives[any](t, nil)
	arrives[any](t, 1.5)
	arrives[fmt.Stringer](t, time.Second)
	arrives(t, event{})
	arrives(t, label{Name: "x"})
	arrives(t, big.NewInt(7))
	arrives(t, netip.MustParseAddr("::1"))
	arrives(t, map[[2]int][]node{{1, 2}: {{Next: &node{}, Limit: new(1), When: &time.Time{}, Other: "x"}}})
}

func TestASharedPartIsNoCycle(t *testing.T) {
	shared := &node{}
	list := &node{Next: shared, Other: []*node{shared, shared}}
	for range cycleDepth {
		list = &node{Next: list}
	}
	gob.Register([]*node{})
	arrives(t, list)
}

func errorOf[T any](_ T, err error) error { return err }

func TestNothingIsLostInSilence(t *testing.T) {
	type other struct{ Next *node }
	cycle := &node{}
	cycle.Next = cycle
	inItself := []any{nil}
	inItself[0] = inItself
	asNode, _ := Encode(node{})
	asNil, _ := Encode((*node)(nil))
	for words, err := range map[string]error{
		"has a cycle": errorOf(Encode(cycle)),
		"field note of value.node is not exported": errorOf(Encode(map[int][]node{0: {{Other: node{note: "x"}}}})),
		"field Limit of value.node points to a":    errorOf(Encode(node{Limit: new(0)})),
		"func() means nothing":                     errorOf(Encode(node{Call: func() {}})),
		"not registered":                           errorOf(Encode[any](other{})),
		"nil *value.node in a slice":               errorOf(Encode([]*node{nil})),
		"nil *time.Time":                           errorOf(Encode([]*time.Time{nil})),
		"nil *big.Int":                             errorOf(Encode(map[int]*big.Int{1: nil})),
		"it has a cycle":                           errorOf(Encode(inItself)),
		"field Name of value.event would be lost":  errorOf(Encode([]event{{Name: "x"}})),
		"value.node, not ":                         errorOf(Decode[other](asNode)),
		"holds a nil pointer":                      errorOf(Decode[node](asNil)),
		"cannot decode":                            errorOf(Decode[node](asNode[:len(asNode)-1])),
	} {
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
}

func TestDeepestValueFitsTheStack(t *testing.T) {
	var list *node
	for range maxDepth/2 - 1 {
		list = &node{Next: list}
	}
	data, err := Encode(list)
	if err != nil {
		t.Fatal(err)
	}
	if err := errorOf(Decode[*node](data)); err != nil {
		t.Error(err)
	}
}

// A checkpoint can hold a message that an earlier release sent.
func TestStoredMessageDecodes(t *testing.T) {
	if got, err := Decode[int]([]byte("gob:int\n\x03\x04\x00\x0e")); got != 7 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}
