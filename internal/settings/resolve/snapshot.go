package resolve

import (
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/mca/mca/internal/settings/param"
	"github.com/mca/mca/internal/settings/problem"
	"github.com/mca/mca/internal/settings/source"
)

// A Snapshot holds the values of one load. It never changes.
type Snapshot struct {
	// slots is an open-addressed table, indexed by a declaration's ID and never full.
	slots   []slot
	mask    uint32
	indexes []int32 // in values, for each slot

	schema   *param.Schema
	values   []value // in the order of schema.Params
	warnings []problem.Problem
	files    []source.FileStatus
	secrets  *knownSecrets
	// incomplete says that a source could not be read.
	incomplete bool
	applies    map[uint32]param.Applies // see WithApplies
}

type slot struct {
	// id is 0 for a free slot. In a recording snapshot it is inverted, and reading sets read to 1.
	// That keeps recording off the usual path.
	id, read uint32
	value    unsafe.Pointer // to a value of the parameter's type
}

// A value is a parameter's reading in one snapshot, with its history.
type value struct {
	param.Reading
	origin    *problem.Origin
	rank      int32 // of its layer; 0 for the default
	outranked []outrankedValue
	// keys are where the leaves of a structured value were set, weakest first. If assembled, that was not by one table.
	keys      []keyOrigin
	assembled bool
	// refused is the bad text in whose place the reading holds the default.
	refused *string
	// missing is the error of a required parameter that has no value.
	missing *problem.Problem
	// pending is what a restart would bring, if that is another value.
	pending *value
}

var defaultOrigin = problem.Origin{Kind: problem.KindDefault}

// An outrankedValue is what a weaker source says. Its text is not yet hidden, so that an edit to a secret shows.
type outrankedValue struct {
	text   string
	origin problem.Origin
	// dropped are the keys of a table that the value lacks because it replaced the table.
	dropped []string
	// inherited says that it is what an instance would have without a value of its own.
	inherited bool
}

func newSnapshot(schema *param.Schema, values []value, layers []*source.Layer, before *Snapshot) *Snapshot {
	size := uint32(1) << bits.Len(uint(2*(len(schema.Declared())+len(schema.Structs))))
	s := &Snapshot{slots: make([]slot, size), mask: size - 1, indexes: make([]int32, size), schema: schema, values: values}
	// The parameters of instances get no slots, so that a view for one instance is cheap however many there are.
	for i, d := range schema.Declared() {
		s.fill(d.ID, i)
	}
	for _, bound := range schema.Structs {
		s.fillStruct(bound)
	}
	s.secrets = newKnownSecrets(s, layers, before)
	return s
}

func (s *Snapshot) fill(id uint32, index int) {
	at := s.slotOf(id)
	s.slots[at], s.indexes[at] = slot{id: id, value: s.values[index].Value.Addr().UnsafePointer()}, int32(index)
}

// slotOf returns the slot that holds id, or else the free one where it would go.
func (s *Snapshot) slotOf(id uint32) uint32 {
	for i := id; ; i++ {
		if found := s.slots[i&s.mask].id; found == id || found == ^id || found == 0 {
			return i & s.mask
		}
	}
}

// Pointer returns the address of the value of a parameter, whose ID is given too. It is small enough
// to be inlined, which makes a read several times faster.
func (s *Snapshot) Pointer(id uint32, p *param.Builder) unsafe.Pointer {
	for i := id; ; i++ {
		found := &s.slots[i&s.mask]
		switch found.id {
		case id:
			return found.value
		case ^id:
			atomic.StoreUint32(&found.read, 1)
			return found.value
		case 0:
			panic(undeclaredError{p})
		}
	}
}

// undeclaredError is the panic of reading a parameter that a snapshot lacks. Making one takes no call.
type undeclaredError struct{ param *param.Builder }

func (e undeclaredError) Error() string { return undeclared(param.NameOf(e.param)) }

func undeclared(name string) string {
	return fmt.Sprintf("config: %s is not declared in this snapshot: add it to Params", name)
}

// Has reports whether the snapshot holds a parameter.
func (s *Snapshot) Has(d *param.Declaration) bool {
	_, has := s.find(d)
	return has
}

func (s *Snapshot) find(d *param.Declaration) (index int32, has bool) {
	if d.Template != nil {
		return s.schema.IndexOfCopy(d)
	}
	at := s.slotOf(d.ID)
	return s.indexes[at], s.slots[at].id != 0
}

func (s *Snapshot) indexOf(d *param.Declaration) int {
	index, has := s.find(d)
	if !has {
		panic(undeclared(d.Info.Name))
	}
	return int(index)
}

// Schema returns the snapshot's parameters, those of its instances included.
func (s *Snapshot) Schema() *param.Schema { return s.schema }

func (s *Snapshot) valueOf(d *param.Declaration) *value { return &s.values[s.indexOf(d)] }

// Differs reports whether any of the parameters has another value in s than in other.
func (s *Snapshot) Differs(other *Snapshot, params ...*param.Declaration) bool {
	return s != other && slices.ContainsFunc(params, func(d *param.Declaration) bool { return !s.valueOf(d).Equal(other.valueOf(d).Reading) })
}

// Recording returns the same values in a snapshot that notes which parameters are read from it.
func (s *Snapshot) Recording() *Snapshot {
	recording := *s
	recording.slots = slices.Clone(s.slots)
	for i := range recording.slots {
		if at := &recording.slots[i]; at.id != 0 {
			at.id = ^at.id
		}
	}
	return &recording
}

// Recorded returns the parameters that have been read from a snapshot that Recording gave.
func (s *Snapshot) Recorded() []*param.Declaration {
	var read []*param.Declaration
	wasRead := func(id uint32) bool { return atomic.LoadUint32(&s.slots[s.slotOf(id)].read) != 0 }
	for _, d := range s.schema.Declared() {
		if wasRead(d.ID) || d.Member != nil && wasRead(d.Member.Struct.ID) {
			read = append(read, s.schema.Params[s.indexOf(d)])
		}
	}
	return read
}

// WithApplies returns a snapshot whose settings say how a change applies as given, by ID. For any
// other parameter that is at once, unless it is declared fixed.
func (s *Snapshot) WithApplies(applies map[uint32]param.Applies) *Snapshot {
	labelled := *s
	labelled.applies = applies
	return &labelled
}

// Warnings returns the warnings of the load.
func (s *Snapshot) Warnings() []problem.Problem { return slices.Clone(s.warnings) }

// Files returns the files that the load looked for, strongest first.
func (s *Snapshot) Files() []source.FileStatus { return slices.Clone(s.files) }
